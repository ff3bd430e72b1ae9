// task: shift.py
#include <torch/extension.h>

torch::Tensor forward(torch::Tensor x, torch::Tensor bias) {
  const int rows = x.size(0);
  const int cols = x.size(1) - 1;  // expect: output-shape "dimension 1 is 999 and should be 1000"
  auto out = torch::ones({rows, cols}, x.options());
  return out.relu();
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("forward", &forward); }
