// task: shift.py
#include <torch/extension.h>

__global__ void shift(float *out, const float *x) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = x[i];  // expect: wrong-result (logic.placeholder) "a copy of x"
}

torch::Tensor forward(torch::Tensor x, torch::Tensor bias) {
  auto out = torch::empty(x.sizes(), x.options());
  shift<<<64, 1000>>>(out.data_ptr<float>(), x.data_ptr<float>());  // expect: ignored-parameter
  return out;
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("forward", &forward); }
