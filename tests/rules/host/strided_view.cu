// task: scale.py
#include <torch/extension.h>

__global__ void scale(const float *x, float *y, float factor, int64_t n) {
  const int64_t i = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < n) y[i] = x[i] * factor;
}

torch::Tensor forward(torch::Tensor x, std::optional<torch::Tensor> bias, float factor) {
  const auto flat = x.view({-1});  // expect-note: aten-misuse (shape.contiguity)
  auto y = torch::empty_like(x);
  scale<<<(x.numel() + 255) / 256, 256>>>(x.data_ptr<float>(), y.data_ptr<float>(), factor, x.numel());
  return y;
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("forward", &forward); }
