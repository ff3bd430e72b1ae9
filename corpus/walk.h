#pragma once

#include <string>
#include <vector>

#include "llvm/ADT/ArrayRef.h"
#include "support/files.h"

namespace cutriage {

/// The files with an extension at any depth, kernel_2 before kernel_10. Hidden names are passed
/// over, and a folder that links lead to is visited once. An unreadable folder adds to `problems`.
/// A string takes a fifth of the memory of a Path.
std::vector<std::string> filesUnder(const Path &folder, llvm::ArrayRef<llvm::StringRef> extensions,
                                    std::vector<std::string> &problems);

}  // namespace cutriage
