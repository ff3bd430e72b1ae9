// task: scale.py
#include <torch/extension.h>

__global__ void scale(const float *x, float *y, float factor, int64_t n) {
  const int64_t i = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < n) y[i] = x[i] * factor;
}

torch::Tensor forward(torch::Tensor x, std::optional<torch::Tensor> bias, float factor) {
  auto y = torch::empty_like(x);
  const auto *in = static_cast<const float *>(x.data_ptr());
  auto *out = static_cast<float *>(y.data_ptr());
  scale<<<x.numel() / 256 + 1, 256>>>(in, out, factor, x.numel());  // expect-note: dtype-assumption "takes x as float32"
  return y;
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("forward", &forward); }
