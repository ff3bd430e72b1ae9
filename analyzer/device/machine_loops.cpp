// Passes over the middle of long loops, and notices loops that cannot end.
#include "analyzer/device/machine.h"

namespace cutriage::device {
namespace {

/// How many iterations are left, with this one, if `difference` grows by `step` in each.
std::optional<int64_t> iterationsLeft(Loop::StaysWhile staysWhile, int64_t difference,
                                      int64_t step) {
  if (staysWhile == Loop::StaysWhile::Unequal) {
    if (step == 0 || difference % step != 0) return std::nullopt;
    return -difference / step;
  }
  if (step <= 0 || difference > 0) return std::nullopt;
  return (-difference - (staysWhile == Loop::StaysWhile::Less ? 1 : 0)) / step + 1;
}

bool isModerate(Value value) {
  return value.taint == kExact && value.bits + (uint64_t{1} << 61) < uint64_t{1} << 62;
}

}  // namespace

bool Machine::atLoopHead(Thread &thread, const Loop &loop, uint64_t visit) {
  Value *const r = thread.registers;
  if ((r[loop.condition].bits != 0) != loop.staysOn) return false;
  if (visit == kProgressVisit + 1) {
    checkProgress(thread, loop);
    return false;
  }
  if (loop.countable && (visit == 1 || visit == 2) && skipIterations(thread, loop, visit)) {
    return true;
  }
  for (const Loop::Carried &carried : loop.carried) r[carried.previous] = r[carried.value];
  if (loop.countable) {
    r[loop.history].bits = r[loop.left].bits - r[loop.right].bits;
    r[loop.history + 1].bits = thread.steps + thread.skipped;
    r[loop.history + 2].bits = thread.steps + thread.skippedShared;
  }
  return false;
}

void Machine::checkProgress(Thread &thread, const Loop &loop) {
  const Value *const r = thread.registers;
  const bool standsStill = std::ranges::all_of(loop.carried, [&](const Loop::Carried &carried) {
    return !carried.decides ||
           (r[carried.value].taint == kExact && r[carried.value].bits == r[carried.previous].bits);
  });
  if (!loop.closed || !standsStill || r[loop.condition].taint != kExact || thread.guessing) return;
  report(thread, Hazard::Kind::EndlessLoop, loop.site, 0, [](Hazard &) {});
  run_.end = BlockRun::End::Stuck;
}

int64_t Machine::iterationsToSkip(const Thread &thread, const Loop &loop, uint64_t visit,
                                  int64_t remaining) const {
  if (loop.effect == Loop::Effect::Private && !thread.focused) return remaining - 1;
  if (plan_.pace != Pace::Sketch || visit < 2) return 0;
  switch (loop.effect) {
    case Loop::Effect::Private:
      return remaining > (loop.readsScratch ? 1024 : 64) ? remaining - 2 : 0;
    case Loop::Effect::Staging:
      return remaining > 64 ? remaining - 2 : 0;
    case Loop::Effect::Stores:
      return remaining - 2;
    case Loop::Effect::Synchronizes:
      if (loop.stores.order) return remaining > 4 ? remaining - 1 : 0;
      // Keeps the phase of two, three or four buffers that take turns.
      return (remaining - 1) / 12 * 12;
  }
  return 0;
}

bool Machine::skipIterations(Thread &thread, const Loop &loop, uint64_t visit) {
  Value *const r = thread.registers;
  const Value left = r[loop.left], right = r[loop.right];
  if (!isModerate(left) || !isModerate(right)) return false;
  if (loop.isUnsigned && static_cast<int64_t>(left.bits | right.bits) < 0) return false;
  const uint64_t difference = left.bits - right.bits;
  const auto remaining = iterationsLeft(loop.staysWhile, static_cast<int64_t>(difference),
                                        static_cast<int64_t>(difference - r[loop.history].bits));
  const int64_t count = remaining ? iterationsToSkip(thread, loop, visit, *remaining) : 0;
  if (count <= 0) return false;
  if (code_.hasMbarriers && loop.stores.order && !orderIsLost_) {
    thread.state = Thread::State::BeforeSkip;
    r[loop.visits].bits = visit;
    return true;
  }

  for (const Loop::Carried &carried : loop.carried) {
    Value &value = r[carried.value];
    if (carried.linear) {
      value.bits =
          extend(value.bits + count * (value.bits - r[carried.previous].bits), carried.shift);
    } else if (value.bits == 0 && log_.stemsFrom(value.taint, Hazard::Kind::Uninitialized)) {
      value.taint = kUnknown;  // A skipped iteration may give it its first value.
    } else {
      value.taint = std::max(value.taint, kUnknown);
    }
  }
  // The estimates only choose a pace, so they may saturate.
  const auto addCost = [&](uint64_t &skipped, Slot before) {
    const uint64_t iteration = thread.steps + skipped - r[before].bits;
    skipped = std::min<uint64_t>(llvm::SaturatingMultiplyAdd<uint64_t>(count, iteration, skipped),
                                 uint64_t{1} << 50);
  };
  addCost(thread.skipped, loop.history + 1);
  if (loop.effect != Loop::Effect::Private) addCost(thread.skippedShared, loop.history + 2);
  hasSkipped_ = true;
  thread.skippedWaits |= loop.effect == Loop::Effect::Synchronizes;
  orderIsUnknown_ |= code_.meetsOtherBlocks && loop.effect == Loop::Effect::Synchronizes;
  forget(thread, loop.stores, loop.overwrites);
  if (loop.readsScratch) flow_.abandon();
  // Past the visits at which a loop is measured.
  r[loop.visits].bits = 3;
  return true;
}

}  // namespace cutriage::device
