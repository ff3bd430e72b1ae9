// The twin of the files beside it: the same operator, with nothing for a host rule to say.
// task: scale.py
// silent: missing-binding, argument-mismatch, rejected-input, aten-misuse, dtype-assumption
// silent: launch-limits, copy-out-of-bounds, wrong-memory-space, use-after-free, too-much-memory
// silent: size-overflow, host-undefined-behavior, output-shape, stream-race, default-stream
// silent: missing-device-guard, never-launched, library-fallback
#include <torch/extension.h>
#include <c10/cuda/CUDAGuard.h>

template <class T>
__global__ void scale(const T *x, T *y, T factor, int64_t n) {
  const int64_t i = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < n) y[i] = x[i] * factor;
}

torch::Tensor forward(torch::Tensor x, std::optional<torch::Tensor> bias, double factor, int threads) {
  TORCH_CHECK(x.is_cuda() && x.size(-1) % 2 == 0, "x needs rows of even length");
  const c10::cuda::CUDAGuard guard(x.device());
  const auto dense = x.contiguous();
  auto y = torch::empty_like(dense);
  const int64_t n = x.numel();
  AT_DISPATCH_FLOATING_TYPES(x.scalar_type(), "scale", [&] {
    scale<scalar_t><<<(n + threads - 1) / threads, threads, 0, c10::cuda::getCurrentCUDAStream()>>>(
        dense.data_ptr<scalar_t>(), y.data_ptr<scalar_t>(), factor, n);
  });
  C10_CUDA_KERNEL_LAUNCH_CHECK();
  return bias ? y + *bias : y;
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {
  m.def("forward", &forward, py::arg("x"), py::arg("bias"), py::arg("factor"), py::arg("threads") = 1024);
}
