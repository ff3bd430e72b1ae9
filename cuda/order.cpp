#include "cuda/order.h"

#include <algorithm>
#include <utility>

#include "cuda/gpus.h"

namespace cutriage::cuda {

void learn(Order::Clocks &clocks, const Order::Clocks &other) {
  for (size_t warp = 0; warp < clocks.size(); ++warp)
    clocks[warp] = std::max(clocks[warp], other[warp]);
}

// The clocks that earlier blocks leave behind are too old to cover anything.
void Order::beginBlock(uint32_t clock) {
  for (NamedBarrier &barrier : barriers_) barrier.threads = barrier.waiting = 0;
  blocks_.push_back({clock});
  met_ = clock;
  observed_ = 0;
}

uint32_t Order::arrive(unsigned warp, unsigned barrier, unsigned threads, bool waits,
                       uint32_t ticked) {
  NamedBarrier &named = barriers_[barrier % barriers_.size()];
  warps_[warp].known[warp] = ticked;
  learn(named.known, warps_[warp].known);
  if (waits) named.waiting |= 1U << warp;
  // The GPU counts whole warps.
  named.threads += kWarpSize;
  if (named.threads < threads) return 0;
  for (size_t other = 0; other < warps_.size(); ++other)
    if ((named.waiting >> other & 1) != 0) learn(warps_[other].known, named.known);
  return std::exchange(named, {}).waiting;
}

void Order::meet(uint32_t ticked) {
  met_ = ticked;
  if (!std::exchange(hasFenced_, false)) return;
  Clocks fenced{};
  for (const WarpClocks &warp : warps_) learn(fenced, warp.fencedForGrid);
  for (WarpClocks &warp : warps_) warp.fencedForGrid = fenced;
}

void Order::fence(unsigned warp, bool blockOnly, uint32_t ticked) {
  WarpClocks &own = warps_[warp];
  own.fenced = own.known;
  for (uint32_t &clock : own.fenced) clock = std::max(clock, met_);
  own.fenced[warp] = ticked;
  if (blockOnly) return;
  learn(own.fencedForGrid, own.fenced);
  hasFenced_ = true;
}

void Order::publish(unsigned warp, uint64_t flag, uint32_t clock) {
  if (warps_[warp].fenced[warp] <= blocks_.back().blockStart &&
      std::ranges::max(warps_[warp].fencedForGrid) <= blocks_.back().blockStart)
    return;
  Flag &written = flags_[flag];
  learn(written.known, warps_[warp].fenced);
  written.written = clock;
  learn(blocks_.back().known, warps_[warp].fencedForGrid);
}

void Order::observe(unsigned warp, uint64_t flag) {
  const auto found = flags_.find(flag);
  if (found == flags_.end()) return;
  learn(warps_[warp].known, found->second.known);
  observed_ = std::max(observed_, found->second.written);
}

void Order::release(unsigned warp, Clocks &to, uint32_t ticked) const {
  learn(to, warps_[warp].known);
  to[warp] = ticked;
}

void Order::acquire(unsigned warp, const Clocks &from) { learn(warps_[warp].known, from); }

bool Order::ordersAcrossBlocks(unsigned earlier, uint32_t then) const {
  const auto next = std::ranges::upper_bound(blocks_, then, {}, &Published::blockStart);
  return then < observed_ && next != blocks_.begin() && then < std::prev(next)->known[earlier];
}

}  // namespace cutriage::cuda
