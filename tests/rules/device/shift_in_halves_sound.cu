// task: shift.py
// silent: wrong-result
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <torch/extension.h>

__global__ void shift(float *out, const float *x, const float *bias, int n, int cols) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  const __half sum = __hadd(__float2half(x[i]), __float2half(bias[i % cols]));
  const __nv_bfloat16 same = __hmul(__float2bfloat16(__half2float(sum)), __float2bfloat16(1));
  out[i] = __bfloat162float(same);
}

torch::Tensor forward(torch::Tensor x, torch::Tensor bias) {
  x = x.contiguous();
  auto out = torch::empty(x.sizes(), x.options());
  const int n = x.numel(), cols = x.size(1);
  float *to = out.data_ptr<float>(), *from = x.data_ptr<float>();
  shift<<<(n + 255) / 256, 256>>>(to, from, bias.data_ptr<float>(), n, cols);
  return out;
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("forward", &forward); }
