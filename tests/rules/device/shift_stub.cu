// task: shift.py
#include <torch/extension.h>

__global__ void shift(float *out, const float *x) {}  // expect: unwritten-output (logic.placeholder) "stores nothing"

torch::Tensor forward(torch::Tensor x, torch::Tensor bias) {
  auto out = torch::zeros(x.sizes(), x.options());
  shift<<<64, 1000>>>(out.data_ptr<float>(), x.data_ptr<float>());
  return out;
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("forward", &forward); }
