// A .cu file whose module is in a .cpp file beside it.
#pragma once

#include <optional>

#include "lint/candidate/extension.h"

namespace cutriage {

/// Whether Python can reach the text through TORCH_LIBRARY, and through no module.
bool definesOnlyOperators(const std::string &source);

/// The kernel with the .cpp that binds one of its functions, and with the other .cu files that
/// this needs. Nothing if it has a binding of its own, or none beside it. An error means that
/// several files would do.
llvm::Expected<std::optional<ExtensionCall>> withBindingFile(const Case &kernel,
                                                             const std::string &source);

}  // namespace cutriage
