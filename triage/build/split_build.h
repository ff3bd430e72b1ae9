// Builds one extension in a second or two: its host code in the warm front end, and its device code
// alone in nvcc.
#pragma once

#include "analyzer/frontend/dialect.h"
#include "triage/build/build.h"
#include "triage/build/nvcc.h"
#include "triage/build/unit.h"

namespace cutriage {

/// False where only nvcc can build its host code, or where lint has not read it.
bool canSplit(const Unit &unit);

/// `path` is the kernel's, and `flags` are those with which lint has read it. An error says why it
/// needs a whole build after all, and is no verdict on it.
llvm::Expected<Build> buildSplit(const Unit &unit, const Path &path, const BuildFlags &flags,
                                 const Dialect &dialect, const BuildTools &compiler);

}  // namespace cutriage
