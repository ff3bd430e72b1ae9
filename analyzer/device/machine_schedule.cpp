// Barriers and warp operations. A thread runs until it has to wait, as far ahead as the GPU allows.
#include "analyzer/device/machine.h"
#include "llvm/ADT/STLExtras.h"

namespace cutriage::device {
namespace {

uint32_t laneBit(uint16_t thread) { return 1U << thread % kWarpSize; }

}  // namespace

BlockRun Machine::runBlock(const BlockPlan &plan) {
  plan_ = plan;
  run_ = {};
  startBlock();
  const auto isReady = [](const Thread &thread) { return thread.state == Thread::State::Ready; };
  do {
    for (size_t first = 0; first < threads_.size(); first += kWarpSize) {
      runWarp(
          std::span(threads_).subspan(first, std::min<size_t>(kWarpSize, threads_.size() - first)));
    }
  } while (run_.end == BlockRun::End::Finished &&
           (llvm::any_of(threads_, isReady) || wakeWaiters() || releaseBarrier()));

  if (run_.end != BlockRun::End::Finished) {
    forget(threads_.front(), code_.stores, true);
  } else if (const auto dropped = flow_.findDropped()) {
    report(threads_[dropped->thread], Hazard::Kind::DroppedValue, dropped->site, 0,
           [&](Hazard &hazard) {
             hazard.element = memory_.objects[objectOf(dropped->address)].elementAt(
                 offsetOf(dropped->address), 4);
             hazard.inTree = dropped->inTree;
           });
  }
  // Starting a thread costs about as much as a few instructions.
  run_.steps += 4 * threads_.size();
  run_.exactSteps = run_.leanSteps = run_.steps;
  for (const Thread &thread : threads_) {
    run_.exactSteps += thread.skipped;
    run_.leanSteps += thread.focused ? thread.skipped : thread.skippedShared;
  }
  return run_;
}

void Machine::runWarp(std::span<Thread> warp) {
  while (true) {
    uint32_t held = 0;
    for (Thread &thread : warp) {
      if (run_.end != BlockRun::End::Finished) return;
      if (thread.state == Thread::State::Ready) run(thread);
      if (thread.state == Thread::State::AtMbarrier || thread.state == Thread::State::BeforeSkip)
        held |= laneBit(thread.index);
    }
    // The lanes that are furthest behind go first, so that those which diverged meet again.
    const Thread *leader = nullptr;
    for (const Thread &thread : warp) {
      if (thread.state == Thread::State::Ready) return;  // It polls, or another has woken it.
      if (thread.state == Thread::State::AtWarp && (!leader || thread.pc < leader->pc) &&
          (held == 0 || (held & thread.registers[code_.ops[thread.pc - 1].a].bits) == 0)) {
        leader = &thread;
      }
    }
    if (!leader && held == 0) countAtBarrier(warp);
    if (!leader) return;
    runWarpOperation(warp, *leader);
  }
}

void Machine::runWarpOperation(std::span<Thread> warp, const Thread &leader) {
  const uint32_t pc = leader.pc;
  const Op &op = code_.ops[pc - 1];
  uint32_t present = 0, atBarrier = 0;
  Taint doubt = kExact;
  for (const Thread &thread : warp) {
    if (thread.guessing) doubt = kUnknown;
    if (thread.state == Thread::State::AtBarrier) atBarrier |= laneBit(thread.index);
    if (thread.state != Thread::State::AtWarp || thread.pc != pc) continue;
    present |= laneBit(thread.index);
    if (thread.registers[op.a].taint != kExact) doubt = kUnknown;
  }
  if (std::cmp_less(std::popcount(present), warp.size()) &&
      std::ranges::any_of(warp, &Thread::isAstray))
    doubt = kUnknown;
  const uint32_t stranded = atBarrier & leader.registers[op.a].bits;
  if (stranded != 0 && doubt == kExact) {
    report(leader, Hazard::Kind::StrandedWarp, op.site, 0, [&](Hazard &hazard) {
      const Thread &other = warp[std::countr_zero(stranded)];
      hazard.other = eventOf(other, code_.ops[other.pc - 1].site);
      hazard.number = static_cast<uint32_t>(leader.registers[op.a].bits);
    });
    run_.end = BlockRun::End::Stuck;
    return;
  }

  for (Thread &thread : warp) {
    if ((present & laneBit(thread.index)) != 0) takePart(warp, thread, present, doubt);
  }
  if (doubt != kExact) flow_.abandon();
  if (code_.warpOperations[op.number].collective->synchronizes()) {
    warpClocks_[leader.index / kWarpSize] = ++memory_.clock;
  }
  run_.steps += warp.size();
}

/// A lane's results get the taint and the flow of all that the collective read for them.
void Machine::takePart(std::span<Thread> warp, Thread &thread, uint32_t present, Taint doubt) {
  const Op &op = code_.ops[thread.pc - 1];
  const WarpOperation &operation = code_.warpOperations[op.number];
  std::array<Value, cuda::kMostResults> joined;
  joined.fill({.taint = doubt});
  const auto read = [&](unsigned lane, unsigned operand, unsigned feeds) -> uint64_t {
    const auto [slot, shift] = operation.operands[operand];
    // What was read before may have chosen this lane.
    const bool isSure = joined[std::countr_zero(feeds)].taint == kExact;
    if (!isSure && op.mode) flow_.abandon();
    Value value;
    if ((present & laneBit(lane)) != 0) {
      value = warp[lane].registers[slot];
    } else if (isSure) {
      value.taint = report(thread, Hazard::Kind::AbsentLane, op.site, 0, [&](Hazard &hazard) {
        hazard.number = lane;
        hazard.element.space = MemorySpace::Local;
        if (lane < warp.size()) hazard.other = eventOf(warp[lane], 0);
      });
    }
    for (; feeds != 0 && (value.taint | value.flow) != 0; feeds &= feeds - 1) {
      Value &fed = joined[std::countr_zero(feeds)];
      fed.taint = std::max(fed.taint, value.taint);
      if (value.flow != 0) {
        fed.flow = flow_.combine(RealMode::Merge, fed.flow, value.flow, thread.index, op.site);
      }
    }
    return value.bits << shift >> shift;
  };
  const auto mask = static_cast<uint32_t>(thread.registers[op.a].bits);
  if ((mask & laneBit(thread.index)) == 0 && doubt == kExact &&
      operation.collective->synchronizes()) {
    report(thread, Hazard::Kind::OutsideMask, op.site, 0,
           [&](Hazard &hazard) { hazard.number = mask; });
  }
  const cuda::Results results =
      operation.collective->compute({thread.index % kWarpSize, present, present & mask, read});
  for (const auto [result, bits, fed] : llvm::zip(operation.results, results, joined)) {
    // Where it is not known who takes part, no hazard is known to reach this lane.
    thread.registers[result.first] = {extend(bits, result.second),
                                      doubt != kExact ? doubt : fed.taint, fed.flow};
  }
  thread.steps += operation.collective->steps;
  run_.steps += operation.collective->steps;
  thread.state = Thread::State::Ready;
}

void Machine::reportDivergence(Hazard::Kind kind, const Thread &waiting, const Thread &other) {
  const bool sameWarp = waiting.index / kWarpSize == other.index / kWarpSize;
  report(waiting, kind, code_.ops[waiting.pc - 1].site, sameWarp ? 1 : 0, [&](Hazard &hazard) {
    hazard.other = eventOf(other, code_.ops[other.pc - 1].site);
    hazard.sameWarp = sameWarp;
  });
}

bool Machine::isInOtherIteration(const Thread &one, const Thread &other) const {
  const auto around = code_.visitsAround.find(code_.ops[one.pc - 1].site);
  return !one.skippedWaits && !other.skippedWaits && around != code_.visitsAround.end() &&
         llvm::any_of(around->second, [&](Slot visits) {
           return one.registers[visits].bits != other.registers[visits].bits;
         });
}

bool Machine::releaseBarrier() {
  if (const auto stuck = std::ranges::find(threads_, Thread::State::Counted, &Thread::state);
      stuck != threads_.end()) {
    giveUp(code_.ops[stuck->pc - 1].site, "a named barrier that too few threads reach");
    return false;
  }
  const auto first = std::ranges::find(threads_, Thread::State::AtBarrier, &Thread::state);
  if (first == threads_.end()) return false;
  const Op &op = code_.ops[first->pc - 1];
  const bool allMeet = std::ranges::all_of(threads_, [&](const Thread &thread) {
    return thread.pc == first->pc && !isInOtherIteration(thread, *first);
  });
  const bool guessed = std::ranges::any_of(threads_, [&](const Thread &thread) {
    return thread.guessing || (thread.isAstray && !allMeet);
  });
  const Thread *gone = nullptr, *elsewhere = nullptr, *previous = nullptr;
  uint64_t waiting = 0, votes = 0;
  Taint taint = guessed ? kUnknown : kExact;
  for (const Thread &thread : threads_) {
    if (thread.state == Thread::State::Done) {
      if (!gone) gone = &thread;
      continue;
    }
    if (thread.pc != first->pc && !elsewhere) elsewhere = &thread;
    if (!guessed && !allMeet && previous &&
        previous->index / kWarpSize == thread.index / kWarpSize) {
      if (previous->pc != thread.pc)
        reportDivergence(Hazard::Kind::SplitBarrier, *previous, thread);
      else if (isInOtherIteration(*previous, thread))
        reportDivergence(Hazard::Kind::StaggeredBarrier, *previous, thread);
    }
    previous = &thread;
    const Value vote = thread.registers[code_.ops[thread.pc - 1].a];
    ++waiting;
    votes += vote.bits != 0 ? 1 : 0;
    taint = std::max(taint, vote.taint);
  }
  if (gone && !guessed) reportDivergence(Hazard::Kind::ExitBeforeBarrier, *first, *gone);
  if (elsewhere && !guessed) reportDivergence(Hazard::Kind::SplitBarrier, *first, *elsewhere);

  // As on the GPU, any barrier pairs with any other, and threads that have returned do not count.
  const Value result{op.function ? extend(op.function(votes, waiting, 0), op.shift) : 0, taint};
  for (Thread &thread : threads_) {
    if (thread.state != Thread::State::AtBarrier) continue;
    thread.registers[code_.ops[thread.pc - 1].to] = result;
    thread.state = Thread::State::Ready;
    if (!guessed) thread.isAstray = false;
  }
  barrierClock_ = ++memory_.clock;
  order_.meet(barrierClock_);
  if (op.mode) passGridBarrier(guessed);
  run_.steps += 2 * threads_.size();
  return true;
}

}  // namespace cutriage::device
