#include "triage/compile/build_queue.h"

#include <algorithm>

#include "llvm/Support/MathExtras.h"

namespace cutriage {
namespace {

// The headers cost as much as about a hundred kernels, so a small batch gains little by being split
// further, and a large one little by growing.
constexpr size_t kSmallestSplit = 32;
constexpr size_t kLargestBatch = 192;

}  // namespace

void BuildQueue::add(std::shared_ptr<Unit> unit) {
  if (unit->alone) return add(Batch{std::move(unit)});
  Batch &pool = pools_[unit->forecast == Forecast::FailsEarly ? 0 : unit->fastMath ? 1 : 2];
  pool.push_back(std::move(unit));
  if (pool.size() >= std::max(jobs_, 2U) * kLargestBatch) add(takeBatch(pool, kLargestBatch));
}

void BuildQueue::flush() {
  auto &[failing, fast, precise] = pools_;
  // These go first: they are quick, and what survives them needs another round.
  while (!failing.empty()) {
    Batch batch = takeBatch(failing, 2 * kLargestBatch);
    batch.front()->alone = batch.size() == 1;
    add(std::move(batch));
  }
  // Some jobs stay free for those, and for the kernels with rare headers.
  const size_t batches = std::max(jobs_ * 7 / 8, 1U);
  const size_t share = llvm::divideCeil(fast.size() + precise.size(), batches);
  // From a quarter more to a quarter less, so that the GPU has work before the last is built.
  size_t made = 0;
  for (Batch *pool : {&fast, &precise})
    while (!pool->empty()) {
      const size_t size = share * 5 / 4 - share * std::min(made++, batches) / (2 * batches);
      add(takeBatch(*pool, std::clamp(size, kSmallestSplit, kLargestBatch * 5 / 4)));
    }
}

std::optional<Batch> BuildQueue::take() {
  if (ready_.empty()) return std::nullopt;
  Batch batch = std::move(ready_.front());
  ready_.pop_front();
  return batch;
}

}  // namespace cutriage
