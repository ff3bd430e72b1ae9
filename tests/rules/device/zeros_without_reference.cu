// task: noisy_shift.py
#include <torch/extension.h>

__global__ void shift(float *out, const float *x, const float *bias) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = x[i] + bias[threadIdx.x];
}

torch::Tensor forward(torch::Tensor x, torch::Tensor bias) {
  auto out = torch::zeros(x.sizes(), x.options());
  const int blocks = x.size(0) / 2;  // expect-warning: unwritten-output "out[256], so it stays 0:"
  shift<<<blocks, x.size(1)>>>(out.data_ptr<float>(), x.data_ptr<float>(), bias.data_ptr<float>());
  return out;
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("forward", &forward); }
