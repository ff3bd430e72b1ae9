// Builds a patch in seconds: new device code goes into a copy of the library of its kernel.
#pragma once

#include "triage/build/build.h"
#include "triage/build/headers.h"
#include "triage/build/nvcc.h"

namespace cutriage {

/// `original` is the build of a text with the same host code. An error says why the patch needs a
/// whole build after all, and is no verdict on it.
llvm::Expected<Build> rebuildDeviceCode(const Build &original, const std::string &patched,
                                        const Recipe &recipe, const BuildTools &compiler,
                                        HeaderIndex &headers);

}  // namespace cutriage
