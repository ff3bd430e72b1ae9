// Turns the IR of an extension's host code into code that needs no CUDA library.
#pragma once

#include <set>
#include <string>

#include "llvm/ADT/StringRef.h"

namespace llvm {
class Module;
}

namespace cutriage {

/// A call of `cudaMalloc` or `c10::cuda::GetDevice` goes to `emulated_cudaMalloc` or
/// `emulated_c10_cuda_GetDevice` if that is in `emulated`, and else ends the run as unsupported.
/// Returns the names of this kind that the module itself defines.
std::set<std::string> redirectCudaCalls(llvm::Module &module,
                                        const std::set<std::string> &emulated);

/// Before each call that stands in the file of this name, its line goes to the shim.
void noteLinesOfCalls(llvm::Module &module, llvm::StringRef file);

}  // namespace cutriage
