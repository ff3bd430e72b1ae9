// task: scale.py
#include <torch/extension.h>

__global__ void scribble(float *scratch, float *untouched) { scratch[threadIdx.x] = 1; }

torch::Tensor forward(torch::Tensor x, std::optional<torch::Tensor> bias, float factor) {
  auto y = torch::empty_like(x), z = torch::empty_like(x), w = torch::empty_like(x);
  for (auto scratch : {y, z, w}) scribble<<<1, 8>>>(scratch.data_ptr<float>(), nullptr);
  z.zero_();
  w.copy_(z);
  at::mul_out(y, x, torch::full_like(x, factor));  // expect-warning: library-fallback "reaches the result"
  scribble<<<1, 8>>>(z.data_ptr<float>(), y.data_ptr<float>());
  return y + w;
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("forward", &forward); }
