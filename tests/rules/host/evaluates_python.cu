// task: mixed.py
// silent: output-shape, argument-mismatch
#include <torch/extension.h>

// A claim that is false gives an error. One that is not known stops the evaluation short of the
// error that is expected at the end.
__global__ void probe() {}
#define HOLDS(...) \
  if (!(__VA_ARGS__)) probe<<<1, 2000>>>()

using Result = std::tuple<torch::Tensor, torch::Tensor>;

Result forward(py::object x, torch::Tensor steps, py::object pair, const std::string &mode, bool flag,
               std::optional<int> count, std::vector<int64_t> tile, py::object extra, double eps) {
  HOLDS(mode == "same" && flag && *count == 7 && eps == 0.5 && tile.size() == 2 && tile[1] == 8);
  HOLDS(steps[1].item<int64_t>() == 9 && extra.is_none() && !x.is(py::none()) && py::len(pair) == 2);
  HOLDS(py::isinstance<py::tuple>(pair) && !py::isinstance<py::int_>(pair) && !py::hasattr(pair, "data"));
  int sum = 0;
  for (const auto item : pair.cast<py::sequence>()) sum += py::cast<int>(item);
  HOLDS(sum == 8 && pair.cast<py::tuple>()[1].cast<int>() == 5);
  HOLDS(std::get<0>(pair.cast<std::tuple<int, float>>()) == 3 && pair.cast<std::array<int, 2>>()[1] == 5);
  try {
    pair.cast<int>();
    HOLDS(false);
  } catch (const py::cast_error &) {
  }
  const auto input = x.attr("data").cast<torch::Tensor>();
  probe<<<1, 2000>>>();  // expect: launch-limits
  return {input + eps, input.argmax(1)};
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {
  using namespace pybind11::literals;
  m.doc() = "The first overload does not fit.";
  m.def("forward", [](torch::Tensor x) { return x; });
  m.def("forward", &forward, "x"_a, "steps"_a, "pair"_a, "mode"_a, "flag"_a, "count"_a,
        py::arg("tile") = std::vector<int64_t>{4, 8}, py::arg("extra") = py::none(), py::arg("eps") = 1e-5);
}
