#include "cuda/mbarriers.h"

#include <utility>

#include "cuda/gpus.h"

namespace cutriage::cuda {

void Mbarriers::beginBlock() {
  barriers_.clear();
  waiters_.clear();
  timeOuts_ = 0;
}

uint64_t Mbarriers::act(unsigned thread, MbarrierAction action, uint64_t address, int32_t amount) {
  using enum MbarrierAction;
  if (action == Init) barriers_[address] = {.expected = amount, .missing = amount};
  const auto found = barriers_.find(address);
  if (action == Wait) {
    // The phase before the first counts as complete.
    if (found != barriers_.end() && ((found->second.phase ^ amount) & 1) != 0)
      letPass(thread, found->second.completed);
    else
      waiters_.push_back({thread, address});
    return 0;
  }
  if (found == barriers_.end()) return 0;
  timeOuts_ = 0;
  Barrier &barrier = found->second;
  const uint64_t phase = barrier.phase;
  if (action == Arrive) barrier.missing -= amount;
  if (action == Arrive && thread != kStranger)
    engine_.order.release(thread / kWarpSize, barrier.current.known, ++engine_.clock);
  if (action == Drop) barrier.expected -= amount;
  if (action == Expect) barrier.bytes += amount;
  if (action == Deliver) barrier.bytes -= amount;
  if (action == Deliver || action == Adopt)
    barrier.current.batches.push_back({action == Adopt ? thread : address, ++engine_.clock});
  if (barrier.missing == 0 && barrier.bytes == 0) completePhase(address, barrier);
  return phase;
}

void Mbarriers::completePhase(uint64_t address, Barrier &barrier) {
  ++barrier.phase;
  barrier.missing = barrier.expected;
  // The clocks stay, as a phase also covers the ones before it.
  learn(barrier.completed.known, barrier.current.known);
  for (const Batch batch : std::exchange(barrier.current.batches, {}))
    barrier.completed.batches.push_back(batch);
  std::erase_if(waiters_, [&](const Waiter &waiter) {
    if (waiter.address == address) letPass(waiter.thread, barrier.completed);
    return waiter.address == address;
  });
}

void Mbarriers::letPass(unsigned thread, Phase &completed) const {
  const unsigned warp = thread / kWarpSize;
  if (!completed.batches.empty()) {
    for (const Batch batch : std::exchange(completed.batches, {})) engine_.land(batch, thread);
    completed.known[warp] = ++engine_.clock;
  }
  engine_.order.acquire(warp, completed.known);
  engine_.resume(thread, true);
}

std::optional<unsigned> Mbarriers::timeOut() {
  constexpr unsigned kMostTimeOuts = 64;
  if (++timeOuts_ > kMostTimeOuts) return waiters_.front().thread;
  for (const Waiter &waiter : std::exchange(waiters_, {})) engine_.resume(waiter.thread, false);
  return std::nullopt;
}

}  // namespace cutriage::cuda
