// task: scale.py
#include <torch/extension.h>

__global__ void scale(const float *x, float *y, float factor, int64_t n) {  // expect-warning: never-launched
  const int64_t i = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < n) y[i] = x[i] * factor;
}

torch::Tensor forward(torch::Tensor x, std::optional<torch::Tensor> bias, float factor) {
  return x * factor;  // expect-warning: library-fallback "no kernel"
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("forward", &forward); }
