#include "rules/build/known_headers.h"

#include <algorithm>

#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Regex.h"

namespace cutriage {
namespace {

struct KnownHeader {
  std::string_view header;
  std::vector<std::string_view> names;
};

const std::vector<KnownHeader> kHeaders = {
    {"ATen/cuda/CUDAContext.h",
     {"getCurrentCUDAStream", "getDefaultCUDAStream", "getStreamFromPool", "setCurrentCUDAStream",
      "CUDAStream", "getCurrentDeviceProperties", "getDeviceProperties", "current_device",
      "getCurrentCUDABlasHandle", "AT_CUDA_CHECK"}},
    {"c10/cuda/CUDAGuard.h", {"CUDAGuard", "OptionalCUDAGuard", "CUDAStreamGuard"}},
    {"c10/cuda/CUDAException.h", {"C10_CUDA_CHECK", "C10_CUDA_KERNEL_LAUNCH_CHECK"}},
    {"ATen/cuda/CUDAEvent.h", {"CUDAEvent"}},
    {"ATen/cuda/Atomic.cuh", {"gpuAtomicAdd"}},
    {"ATen/AccumulateType.h", {"acc_type"}},
    {"ATen/OpMathType.h", {"opmath_type"}},
    {"torch/extension.h", {"torch", "at", "TORCH_CHECK", "PYBIND11_MODULE"}},
    {"cooperative_groups.h", {"cooperative_groups"}},
    {"cublas_v2.h", {"cublasHandle_t", "cublasCreate", "cublasSgemm", "cublasStatus_t"}},
    {"cuda_bf16.h", {"__nv_bfloat16", "nv_bfloat16", "__nv_bfloat162"}},
    {"cuda_fp16.h", {"half", "half2", "__half", "__half2", "__half2float", "__float2half"}},
    {"cuda_pipeline.h", {"__pipeline_memcpy_async", "__pipeline_commit", "__pipeline_wait_prior"}},
    {"curand_kernel.h", {"curandState", "curandState_t", "curand_init"}},
    {"math_constants.h", {"CUDART_INF_F", "CUDART_INF", "CUDART_NAN_F", "CUDART_PI_F"}},
    {"mma.h", {"nvcuda", "wmma"}},
    {"cub/cub.cuh", {"cub"}},
    {"cfloat", {"FLT_MAX", "FLT_MIN", "FLT_EPSILON", "DBL_MAX", "DBL_MIN", "DBL_EPSILON"}},
    {"cstdint", {"uint8_t", "uint16_t", "uint32_t", "uint64_t", "uintptr_t"}},
};

}  // namespace

std::string_view headerDeclaring(const std::vector<std::string> &name) {
  for (const std::string &part : name)
    for (const auto &[header, names] : kHeaders)
      if (std::ranges::count(names, part) != 0) return header;
  return {};
}

bool isToolkitName(const std::vector<std::string> &name) {
  static const llvm::Regex kReserved("^(__|AT_|C10_|TORCH_|(cuda|cublas|cudnn|atomic)[A-Z])");
  return !name.empty() && kReserved.match(name.front());
}

}  // namespace cutriage
