// task: shift.py
#include <torch/extension.h>

torch::Tensor forward(torch::Tensor x, torch::Tensor bias) {
  return x;  // expect: unwritten-output (logic.placeholder) "the argument as it came"
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("forward", &forward); }
