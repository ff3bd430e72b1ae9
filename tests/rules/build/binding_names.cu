#include <torch/extension.h>

torch::Tensor forward(torch::Tensor x, int64_t dim) { return x; }

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {
  m.def("both", [](const torch::Tensor &x, std::optional<int> dim) { return x; }, "no names");
  m.def("named", &forward, py::arg("x"), py::arg("dim") = 0);
  m.def("forward", &forward, py::arg("x"));  // expect: compile-error "number of argument annotations"
}
