// Instantiates, once in the warm process, the templates that most extensions use.
#pragma once
#pragma clang system_header

namespace __cutriage_warm {

using Tensor = at::Tensor;

template <typename... Parameters>
Tensor entry(Parameters...);

template <typename... Parameters>
void bind(pybind11::module_ &module) {
  module.def("", &entry<Parameters...>, "");
}

inline void use(pybind11::module_ &module, Tensor x, pybind11::object object, int64_t size) {
  bind<Tensor>(module);
  bind<const Tensor &>(module);
  bind<Tensor, Tensor>(module);
  bind<const Tensor &, const Tensor &>(module);
  bind<Tensor, int>(module);
  bind<Tensor, int64_t>(module);
  bind<Tensor, float>(module);
  bind<Tensor, Tensor, std::optional<Tensor>, std::vector<int64_t>, std::vector<int>, double, bool,
       pybind11::object>(module);
  TORCH_CHECK(x.is_cuda());
  TORCH_CHECK(x.is_cuda(), "", "");
  TORCH_CHECK(x.is_cuda(), "", size);
  AT_DISPATCH_FLOATING_TYPES_AND_HALF(x.scalar_type(), "", [&] { x.data_ptr<scalar_t>(); });
  std::vector<int64_t> sizes = x.sizes().vec();
  sizes.erase(sizes.begin());
  sizes.push_back(size);
  x = torch::empty({size, size}, x.options());
  x = object.cast<Tensor>();
}

}  // namespace __cutriage_warm
