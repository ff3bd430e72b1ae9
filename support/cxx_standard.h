#pragma once

#include "support/files.h"

namespace cutriage {

/// What the PyTorch with these headers builds extensions as: "c++17" or "c++20".
std::string extensionStandard(const Path &torchInclude);

}  // namespace cutriage
