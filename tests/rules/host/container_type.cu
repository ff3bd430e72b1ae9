// task: network.py
#include <torch/extension.h>

torch::Tensor forward(torch::Tensor x,
                      py::dict params,  // expect: argument-mismatch "a ParameterDict"
                      py::object layers, py::object stack, py::dict table, py::object settings) {
  return x;
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("forward", &forward); }
