// PyTorch once took `x.type()` in its dispatch macros. This looks past that drift. It is a template
// so that the overload of an older PyTorch wins.
#pragma once
#pragma clang system_header

namespace at {
class DeprecatedTypeProperties;
}

namespace detail {
template <typename Properties = at::DeprecatedTypeProperties>
auto scalar_type(const at::DeprecatedTypeProperties &type) {
  return static_cast<const Properties &>(type).scalarType();
}
}  // namespace detail
