// task: shift.py
#include <torch/extension.h>

__global__ void copy(float *to, const float *from) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  to[i] = from[i];
}

torch::Tensor forward(torch::Tensor x, torch::Tensor bias) {
  auto padded = torch::empty({1024}, x.options()), part = torch::empty({1000}, x.options());
  // What is cut off again may stay unwritten.
  copy<<<10, 100>>>(padded.data_ptr<float>(), bias.data_ptr<float>());
  const auto none = (padded * 0).slice(0, 0, 1000);
  const int blocks = 1000 / 256;  // expect: uninitialized-read (launch.incomplete-coverage) "[768]"
  copy<<<blocks, 256>>>(part.data_ptr<float>(), bias.data_ptr<float>());
  return x + none + part;
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("forward", &forward); }
