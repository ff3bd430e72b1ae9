// The part of a kernel's text that runs on the GPU, which nvcc builds without PyTorch's headers.
#pragma once

#include <string>

namespace cutriage {

/// Whether the two differ only inside functions that the host never runs.
bool haveSameHostCode(const std::string &first, const std::string &second);

/// With its host functions and variables blanked. All that is left stays on its line.
std::string withoutHostCode(const std::string &source);

}  // namespace cutriage
