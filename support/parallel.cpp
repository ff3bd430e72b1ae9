#include "support/parallel.h"

#include <algorithm>
#include <atomic>
#include <thread>
#include <vector>

namespace cutriage {

void parallelFor(size_t count, unsigned jobs, llvm::function_ref<void(size_t)> work) {
  std::atomic<size_t> next = 0;
  const auto drain = [&] {
    for (size_t index = next++; index < count; index = next++) work(index);
  };
  std::vector<std::jthread> others;
  for (size_t job = 1; job < std::min<size_t>(jobs, count); ++job) others.emplace_back(drain);
  drain();
}

}  // namespace cutriage
