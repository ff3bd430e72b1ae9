// task: shift_large.py
// silent: wrong-result, unwritten-output, ignored-parameter, mutated-input, assumes-contiguous
// silent: shape-assumption
#include <torch/extension.h>

__global__ void shift(float *out, float *x, const float *bias, int n, int cols) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = x[i] + bias[i % cols];  // expect-note: index-overflow "2147483649"
}

torch::Tensor forward(torch::Tensor x, torch::Tensor bias) {
  x = x.contiguous();
  auto out = torch::empty(x.sizes(), x.options());
  const int n = x.numel(), cols = x.size(1);
  float *to = out.data_ptr<float>(), *from = x.data_ptr<float>();
  shift<<<(n + 255) / 256, 256>>>(to, from, bias.data_ptr<float>(), n, cols);
  return out;
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("forward", &forward); }
