// Makes a loadable library of a compiled batch.
#pragma once

#include <set>
#include <string>

#include "triage/build/nvcc.h"

namespace cutriage {

/// Links unit.o in `folder`, and returns the library. A `deviceImage` that is not empty replaces
/// the object's own. The `optional` symbols may be missing when the library is loaded.
llvm::Expected<Path> linkLibrary(const BuildTools &compiler, const Recipe &recipe,
                                 const Path &folder, const Path &deviceImage,
                                 const std::set<std::string> &optional);

/// The symbols that would stop Python from loading the library. None of its code is run.
llvm::Expected<std::set<std::string>> unresolvedSymbols(const BuildTools &compiler,
                                                        const Path &library);

}  // namespace cutriage
