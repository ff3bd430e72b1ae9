// Where CUDA, PyTorch and the standard library declare the names that kernels forget to include.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace cutriage {

/// The header for a name given by its parts, such as {"cuda", "CUDAGuard"}; else empty.
std::string_view headerDeclaring(const std::vector<std::string> &name);

/// Whether the name is of a form that only the toolkit or PyTorch would declare.
bool isToolkitName(const std::vector<std::string> &name);

}  // namespace cutriage
