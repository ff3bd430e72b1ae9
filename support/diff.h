#pragma once

#include <string>
#include <vector>

#include "llvm/ADT/StringRef.h"

namespace cutriage {

/// The lines from `begin` up to `end`, counted from 0, give way to the text.
struct ChangedLines {
  size_t begin = 0, end = 0;
  std::string text;
};
std::vector<ChangedLines> changedLines(llvm::StringRef before, llvm::StringRef after);

/// What `patch -p0` needs to turn `before` into `after`. Empty where they are equal.
std::string unifiedDiff(const std::string &name, llvm::StringRef before, llvm::StringRef after);

}  // namespace cutriage
