// Tells a library that this machine lacks from a header that a kernel has made up.
#pragma once

#include <string>
#include <vector>

#include "lint/linter.h"

namespace cutriage {

/// The include folders of the toolkit, of PyTorch and of the user.
std::vector<Path> libraryFolders(const BuildFlags &flags);

/// Where the first error is a header of a library that is not here, the result becomes a refusal
/// that says how to supply it. `unread` are folders that the kernel names and may not read.
void refuseIfLibraryLacks(const Case &kernel, const BuildFlags &flags,
                          const std::vector<std::string> &unread, LintResult &result);

}  // namespace cutriage
