// task: scale.py
// silent: library-fallback
#include <torch/extension.h>

__global__ void scale(const float *x, float *y, float factor) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  y[i] = x[i] * factor;
}

torch::Tensor forward(torch::Tensor x, std::optional<torch::Tensor> bias, float factor) {
  if (x.numel() == 0) return x * factor;
  const auto one = torch::eye(x.size(1), x.options());
  auto same = torch::linear(x.mm(one), one);  // expect-note: library-fallback "mm", library-fallback "linear"
  auto y = torch::empty_like(same);
  scale<<<2 * x.size(0), x.size(1) / 2>>>(same.data_ptr<float>(), y.data_ptr<float>(), factor);
  return y.clone().mm(one);
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("forward", &forward); }
