// A label's patch, as `git apply` takes it.
#pragma once

#include <string>

#include "corpus/case.h"
#include "label/label.h"

namespace cutriage {

/// For the file as it is stored, with its own line ends and whatever stands around the code. Its
/// path is from the working directory.
llvm::Expected<std::string> patchFileOf(const Case &kernel, const Patch &patch);

}  // namespace cutriage
