#include "triage/build/build_queue.h"

#include <algorithm>

#include "llvm/Support/MathExtras.h"

namespace cutriage {
namespace {

// The headers cost as much as about a hundred kernels, so a small batch gains little by being cut
// further, and a large one little by growing.
constexpr size_t kSmallestBatch = 32;
constexpr size_t kLargestBatch = 192;

}  // namespace

void BuildQueue::add(std::shared_ptr<Unit> unit) {
  if (unit->alone) return add(Batch{std::move(unit)});
  Recipe shared = unit->recipe;
  const bool builds = unit->forecast != Forecast::FailsEarly;
  if (!builds) {
    // The front end sees nothing of these.
    shared.fastMath = true;
    shared.link = shared.host = {};
    shared.companions = {};
  }
  Batch &pool = pools_[{!builds ? Kind::Fails : unit->isSlow ? Kind::Slow : Kind::Usual, shared}];
  pool.push_back(std::move(unit));
  if (pool.size() >= std::max(jobs_, 2U) * kLargestBatch) add(takeBatch(pool, kLargestBatch));
}

void BuildQueue::flush() {
  const size_t batches = std::max(jobs_ - spareJobs(), 1U);
  size_t building = 0, made = 0;
  for (const auto &[kind, pool] : pools_) building += kind.first != Kind::Fails ? pool.size() : 0;
  const size_t share = llvm::divideCeil(building, batches);
  for (auto &[kind, pool] : std::exchange(pools_, {}))
    while (!pool.empty()) {
      if (kind.first == Kind::Fails) {
        Batch batch = takeBatch(pool, 2 * kLargestBatch);
        batch.front()->alone = batch.size() == 1;
        add(std::move(batch));
        continue;
      }
      // From a quarter more to a quarter less, so that the GPU has work before the last is built.
      const size_t size = kind.first == Kind::Slow
                              ? share * 3 / 4
                              : share * 5 / 4 - share * std::min(made++, batches) / (2 * batches);
      add(takeBatch(pool, std::clamp(size, kSmallestBatch, kLargestBatch * 5 / 4)));
    }
}

std::optional<Batch> BuildQueue::take() {
  if (ready_.empty()) return std::nullopt;
  Batch batch = std::move(ready_.front());
  ready_.pop_front();
  return batch;
}

}  // namespace cutriage
