// task: scale.py
#include <torch/extension.h>

__global__ void scale(const float *x, float *y, float factor, int64_t n) {
  const int64_t i = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < n) y[i] = x[i] * factor;
}

torch::Tensor forward(torch::Tensor x, std::optional<torch::Tensor> bias, float factor) {
  const float *first = x.clone().data_ptr<float>();
  auto y = torch::empty_like(x);
  scale<<<512, 256>>>(first, y.data_ptr<float>(), factor, x.numel());  // expect: use-after-free "belongs to y"
  const float *second = x.clone().data_ptr<float>();
  scale<<<512, 256>>>(second, y.data_ptr<float>(), factor, x.numel());  // expect-warning: use-after-free
  return y;
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("forward", &forward); }
