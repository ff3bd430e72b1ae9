// Finds where threads signal to each other through memory.
#pragma once

#include "llvm/IR/Function.h"

namespace cutriage::cuda {

/// A loop that polls gets a pause, and the load that it polls with becomes atomic. In a kernel
/// with such a loop, a fence or a lock, each access to a possible flag is followed by an operation
/// that publishes or observes it.
void markSignals(llvm::Function &kernel);

}  // namespace cutriage::cuda
