// What the builds share that have the warm front end compile an extension's host code.
#pragma once

#include <string>

#include "analyzer/frontend/dialect.h"

namespace llvm {
class Module;
}

namespace cutriage {

/// The same files and macros, read as nvcc's host compiler reads them.
SetupChoice forHostSide(SetupChoice choice);

/// Whether it defines the module TORCH_EXTENSION_NAME.
bool definesModule(const llvm::Module &module);
/// The name under which to load that from a build in this scratch folder. pybind11 hands out the
/// module that it made first for a name, and Python looks only for the last part.
std::string moduleBuiltIn(const Path &folder);

/// Unoptimised.
llvm::Expected<std::string> compileToObject(llvm::Module &module);

}  // namespace cutriage
