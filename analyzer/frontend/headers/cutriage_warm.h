// Instantiates, once in the warm process, the templates that most extensions use.
#pragma once
#pragma clang system_header

namespace __cutriage_warm {

using Tensor = at::Tensor;

inline void use(Tensor x, std::optional<Tensor> bias, pybind11::object object, int64_t size) {
  TORCH_CHECK(x.is_cuda());
  TORCH_CHECK(x.is_cuda(), "", "");
  TORCH_CHECK(x.is_cuda(), "", size);
  AT_DISPATCH_FLOATING_TYPES_AND_HALF(x.scalar_type(), "", [&] { x.data_ptr<scalar_t>(); });
  std::vector<int64_t> sizes = x.sizes().vec();
  sizes.erase(sizes.begin());
  sizes.push_back(size);
  x = torch::empty({size, size}, x.options());
  bias = object.cast<Tensor>();
  x = bias.has_value() ? bias.value() : *bias;
  sizes = object.cast<std::vector<int64_t>>();
  size = object.cast<int>() + object.cast<int64_t>();
  pybind11::arg("") = pybind11::none();
}

#ifdef __CUDA_ARCH__
// Host code would keep this second module.
PYBIND11_MODULE(__cutriage_warm, module) { module.doc() = ""; }
#else
inline void bind(pybind11::module_ module) {
  module.def("", static_cast<Tensor (*)(Tensor)>(nullptr), "");
  module.def("", static_cast<Tensor (*)(Tensor, Tensor)>(nullptr), "");
  module.def("",
             static_cast<Tensor (*)(const Tensor &, std::optional<Tensor>, pybind11::object, int,
                                    int64_t, float, double, bool, std::vector<int64_t>)>(nullptr),
             "", pybind11::arg(""), pybind11::arg(""), pybind11::arg(""), pybind11::arg(""),
             pybind11::arg(""), pybind11::arg(""), pybind11::arg(""), pybind11::arg(""),
             pybind11::arg("") = 0);
}
#endif

}  // namespace __cutriage_warm
