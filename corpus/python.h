#pragma once

#include <string>
#include <vector>

#include "support/files.h"

namespace cutriage {

/// What a module of the package that needs no PyTorch prints. It runs in PyTorch's Python, or else
/// in the first one on PATH that has what it imports. An error is the last line that it complained.
llvm::Expected<std::string> runPythonModule(const std::string &module,
                                            const std::vector<std::string> &arguments,
                                            const std::string &input = "");

}  // namespace cutriage
