#pragma once

#include <string>

#include "llvm/ADT/StringRef.h"

namespace cutriage {

/// What `patch -p0` needs to turn `before` into `after`. Empty where they are equal.
std::string unifiedDiff(const std::string &name, llvm::StringRef before, llvm::StringRef after);

}  // namespace cutriage
