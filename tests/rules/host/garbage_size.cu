// task: scale.py
#include <torch/extension.h>

__global__ void scale(const float *x, float *y, float factor, int64_t n) {
  const int64_t i = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < n) y[i] = x[i] * factor;
}

torch::Tensor forward(torch::Tensor x, std::optional<torch::Tensor> bias, float factor) {
  const std::vector<int64_t> tile{16};
  const int64_t width = tile[1];  // expect: host-undefined-behavior "element 1 of tile"
  int rows;
  const int64_t height = rows;  // expect: host-undefined-behavior (memory.uninitialized-read)
  torch::empty({width}, x.options());
  return torch::empty({height}, x.options());
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("forward", &forward); }
