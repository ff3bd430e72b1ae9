// The flags that a kernel brings for itself, as a candidate's extension does.
#pragma once

#include "analyzer/frontend/build_flags.h"
#include "corpus/case.h"

namespace cutriage {

/// Puts the kernel's `nvccFlags` on top of the project's. Its folders make no file readable.
llvm::Error addOwnFlags(BuildFlags &flags, const Case &kernel);

}  // namespace cutriage
