// Works through a list of kernels, each once its task is recorded, so that none waits for
// another's.
#pragma once

#include <chrono>
#include <vector>

#include "llvm/ADT/STLFunctionalExtras.h"

namespace cutriage {

struct Schedule {
  std::vector<std::vector<size_t>> itemsOfTask;  ///< Each list in rising order, and not empty.
  std::vector<size_t> itemsWithoutTask;
  unsigned jobs = 1;
  /// As many tasks as `jobs` are prepared at a time. One that takes longer than this stops
  /// counting.
  std::chrono::milliseconds patience{5000};
};

/// Prepares the tasks in their order. Meanwhile each job takes the first item that is ready.
void runSchedule(const Schedule &schedule, llvm::function_ref<void(size_t task)> prepare,
                 llvm::function_ref<void(size_t item)> work);

}  // namespace cutriage
