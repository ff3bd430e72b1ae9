// Makes a loadable library of compiled code.
#pragma once

#include <set>
#include <string>

#include "label/label.h"
#include "triage/build/nvcc.h"

namespace cutriage {

/// Links the files in `folder`, and returns the library.
llvm::Expected<Path> linkLibrary(const BuildTools &compiler, const Recipe &recipe,
                                 const Path &folder, const std::vector<std::string> &files);

/// The same for unit.o. A `deviceImage` that is not empty replaces the object's own. The `optional`
/// symbols may be missing when the library is loaded.
llvm::Expected<Path> linkEdited(const BuildTools &compiler, const Recipe &recipe,
                                const Path &folder, const Path &deviceImage,
                                const std::set<std::string> &optional);

/// The symbols that would stop Python from loading the library. None of its code is run.
llvm::Expected<std::set<std::string>> unresolvedSymbols(const BuildTools &compiler,
                                                        const Path &library);

Diagnostic undefinedSymbol(const std::string &symbol);
Diagnostic missingModule();

}  // namespace cutriage
