#pragma once

#include <cstddef>

#include "llvm/ADT/STLFunctionalExtras.h"

namespace cutriage {

/// Calls `work` on 0 to count - 1, started in that order, on up to `jobs` threads.
void parallelFor(size_t count, unsigned jobs, llvm::function_ref<void(size_t)> work);

}  // namespace cutriage
