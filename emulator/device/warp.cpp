// Shuffles, votes and reductions among the lanes of a warp.
#include <algorithm>
#include <bit>

#include "emulator/device/block.h"

namespace cutriage::emulated {
namespace {

using Kind = Site::Kind;

template <typename Visit>
void forLanes(uint32_t lanes, const Visit &visit) {
  for (; lanes != 0; lanes &= lanes - 1) visit(std::countr_zero(lanes));
}

/// As PTX defines shfl.sync. A lane that takes no part gives zero.
uint64_t shuffle(const Thread &thread, const Thread *lanes, uint32_t present) {
  const int lane = thread.lane, delta = thread.source & 31, segment = thread.bounds >> 8 & 31;
  const int first = lane & segment, last = first | (thread.bounds & 31 & ~segment);
  const Kind kind = thread.waitsAt->kind;
  const int from = kind == Kind::ShuffleUp     ? lane - delta
                   : kind == Kind::ShuffleDown ? lane + delta
                   : kind == Kind::ShuffleXor  ? lane ^ delta
                                               : first | (delta & ~segment);
  if (kind == Kind::ShuffleUp ? from < last : from > last) return thread.value;
  return present >> from & 1 ? lanes[from].value : 0;
}

uint32_t combine(Kind kind, uint32_t a, uint32_t b) {
  switch (kind) {
    case Kind::ReduceAdd:
      return a + b;
    case Kind::ReduceMin:
      return std::min<int32_t>(a, b);
    case Kind::ReduceMax:
      return std::max<int32_t>(a, b);
    case Kind::ReduceUnsignedMin:
      return std::min(a, b);
    case Kind::ReduceUnsignedMax:
      return std::max(a, b);
    case Kind::ReduceAnd:
      return a & b;
    case Kind::ReduceOr:
      return a | b;
    default:
      return a ^ b;
  }
}

uint64_t resultOf(const Thread &thread, const Thread *lanes, uint32_t present) {
  const Kind kind = thread.waitsAt->kind;
  if (kind <= Kind::ShuffleXor) return shuffle(thread, lanes, present);
  if (kind >= Kind::WarpSync) return present;
  const uint32_t voters = present & thread.mask;
  if (kind >= Kind::ReduceAdd) {
    uint32_t total = thread.value;
    forLanes(voters & ~(1U << thread.lane),
             [&](int lane) { total = combine(kind, total, lanes[lane].value); });
    return total;
  }
  uint32_t ballot = 0;
  forLanes(voters, [&](int lane) {
    if (kind == Kind::MatchAny ? lanes[lane].value == thread.value : lanes[lane].value != 0)
      ballot |= 1U << lane;
  });
  if (kind == Kind::Ballot || kind == Kind::MatchAny) return ballot;
  const bool all = ballot == voters, any = ballot != 0;
  return static_cast<uint64_t>(kind == Kind::VoteAll   ? all
                               : kind == Kind::VoteAny ? any
                                                       : all || !any);
}

}  // namespace

bool completeWarpOperation(Block &block, uint32_t number) {
  Warp &warp = block.warps[number];
  Thread *lanes = &block.threads[number * kWarpSize];
  for (uint32_t untried = warp.atWarpOperation; untried != 0;) {
    const Site *site = nullptr;
    uint32_t present = 0, named = 0;
    forLanes(untried, [&](int lane) {
      const Thread &thread = lanes[lane];
      if (!site || thread.waitsAt->id < site->id) site = thread.waitsAt, present = named = 0;
      if (thread.waitsAt == site) present |= 1U << lane, named |= thread.mask;
    });
    untried &= ~present;
    // Lanes may meet at two places in the code, if both do the same.
    forLanes(named & warp.atWarpOperation & ~present, [&](int lane) {
      if (lanes[lane].waitsAt->kind == site->kind && lanes[lane].mask == named)
        present |= 1U << lane;
    });
    if ((named & warp.live() & ~present) != 0) continue;

    forLanes(present,
             [&](int lane) { lanes[lane].result = resultOf(lanes[lane], lanes, present); });
    warp.atWarpOperation &= ~present;
    warp.ready |= present;
    warp.clock = ++block.clock;
    return true;
  }
  return false;
}

}  // namespace cutriage::emulated
