// task: scale.py
#include <torch/extension.h>

__global__ void scale(const float *x, float *y, float factor, int64_t n) {
  const int64_t i = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < n) y[i] = x[i] * factor;
}

__global__ void spare(float *) {}  // expect-note: never-launched

torch::Tensor forward(torch::Tensor x, std::optional<torch::Tensor> bias, float factor) {
  auto y = torch::empty_like(x);
  const int n = x.numel();  // expect-note: size-overflow "once x has shape [1048576, 2048]"
  const float *in = x.data_ptr<float>();  // expect-note: dtype-assumption "x is float64"
  float *out = y.data_ptr<float>();
  scale<<<n / 256 + 1, 256>>>(in, out, factor, n);  // expect-note: default-stream, missing-device-guard
  scale<<<n / 256 + 1, 256, 0, 0>>>(in, out, factor, n);
  return y;
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("forward", &forward); }
