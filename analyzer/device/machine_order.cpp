// Asynchronous copies, and the order that fences, flags, mbarriers, named barriers and the grid's
// barrier give.
#include "analyzer/device/machine.h"
#include "llvm/ADT/STLExtras.h"

namespace cutriage::device {

/// The shared array that is nearest in the low 32 bits, so that an overrun is still that array's.
uint64_t Machine::sharedPointer(uint32_t address) const {
  if (!window_.empty() && address < 2 * kWindowBytes) {
    const auto [id, start] = std::ranges::min(window_, {}, [&](const auto &array) {
      const int64_t offset = address - array.second;
      return std::max<int64_t>(-offset, offset - memory_.objects[array.first].size + 1);
    });
    return addressOf(id, address - start);
  }
  for (ObjectId id = firstScratch_; id < memory_.objects.size(); ++id) {
    const MemorySpace space = memory_.objects[id].space;
    const auto offset = static_cast<int32_t>(address - addressOf(id, 0));
    if ((space == MemorySpace::Shared || space == MemorySpace::DynamicShared) &&
        std::abs(int64_t{offset}) <= 1 << (kWindowShift - 1)) {
      return addressOf(id, offset);
    }
  }
  return 0;
}

uint64_t Machine::windowAddress(uint64_t pointer) const {
  for (const auto &[id, start] : window_)
    if (id == objectOf(pointer)) return start + offsetOf(pointer);
  return pointer;
}

/// Takes the words that were just stored out of memory again.
void Machine::leavePending(const Thread &thread, const Op &op) {
  const Value address = thread.registers[op.a], mbarrier = thread.registers[op.c];
  const uint64_t bytes = thread.registers[op.b].bits, offset = offsetOf(address.bits);
  const ObjectId id = objectOf(address.bits);
  if (orderIsLost_ || thread.guessing || address.taint != kExact || id < firstScratch_ ||
      id >= memory_.objects.size())
    return;
  Object &object = memory_.objects[id];
  if (offset >= object.size || offset + bytes > object.size || offset % 4 != 0) return;
  PendingCopy copy{address.bits, thread.index, op.site, static_cast<unsigned>(bytes / 4)};
  for (unsigned word = 0; word < copy.words; ++word) {
    copy.values[word] = object.read(offset + 4 * word, 4);
    object.write(offset + 4 * word, 4, {.taint = kUnwritten},
                 {memory_.clock, thread.index, op.site});
  }
  copies_.add(copy, mbarrier.bits, memory_.clock);
}

void Machine::arrive(unsigned waiter, const PendingCopy &copy) {
  Object &object = memory_.objects[objectOf(copy.address)];
  for (unsigned word = 0; word < copy.words; ++word) {
    const uint64_t offset = offsetOf(copy.address) + 4 * word;
    const Stamp mark = object.cell(offset >> object.cellShift).write;
    // A later write stands, and so does what has been forgotten.
    if (mark.clock < object.validFrom || mark.thread != copy.thread || mark.site != copy.site)
      continue;
    object.write(
        offset, 4, copy.values[word],
        {memory_.clock, static_cast<uint16_t>(waiter), static_cast<SiteId>(copy.site + 1)});
  }
}

void Machine::signal(const Thread &thread, const Op &op) {
  const Value a = thread.registers[op.a];
  const unsigned warp = thread.index / kWarpSize;
  if (op.code == Opcode::Fence) return order_.fence(warp, a.bits != 0, ++memory_.clock);
  if (op.code == Opcode::Publish || op.code == Opcode::Observe) {
    orderIsUnknown_ |= std::max(a.taint, thread.registers[op.b].taint) != kExact;
    return op.code == Opcode::Publish ? order_.publish(warp, a.bits, memory_.clock)
                                      : order_.observe(warp, a.bits);
  }
  if (op.code == Opcode::PendingCopy) return leavePending(thread, op);
  if (op.code == Opcode::CommitCopies) return copies_.commit(thread.index);
  copies_.wait(thread.index, a.bits, [&](const PendingCopy &copy) { arrive(thread.index, copy); });
}

cuda::Mbarriers::Engine Machine::mbarrierEngine() {
  return {order_, memory_.clock,
          [this](cuda::Batch batch, unsigned waiter) {
            copies_.land(batch, [&](const PendingCopy &copy) { arrive(waiter, copy); });
          },
          [this](unsigned thread, bool isComplete) { resume(threads_[thread], {isComplete}); }};
}

void Machine::resume(Thread &thread, Value result) {
  thread.registers[code_.ops[thread.pc - 1].to] = result;
  thread.state = Thread::State::Ready;
}

void Machine::actOnMbarrier(Thread &thread, const Op &op) {
  using enum cuda::MbarrierAction;
  const auto action = static_cast<cuda::MbarrierAction>(op.mode);
  const Value address = thread.registers[op.a], amount = thread.registers[op.b];
  if (!thread.guessing) log_.consume(thread.registers[op.c].taint);
  const bool isKnown = !thread.guessing && std::max(address.taint, amount.taint) == kExact &&
                       (action == Init || mbarriers_.exists(address.bits));
  if (orderIsLost_ || !isKnown) {
    if (!orderIsLost_ || action == Wait) loseOrder();
    return resume(thread, action == Wait ? Value{1} : Value{.taint = kUnknown});
  }
  const uint64_t phase =
      mbarriers_.act(thread.index, action, address.bits, static_cast<int32_t>(amount.bits));
  if (action != Wait) resume(thread, {phase});
}

void Machine::forgetShared() {
  for (Object &object : llvm::drop_begin(memory_.objects, firstScratch_)) {
    if (object.space == MemorySpace::Shared || object.space == MemorySpace::DynamicShared)
      memory_.smudge(object);
  }
}

void Machine::loseOrder() {
  for (Object &object : memory_.objects) {
    if (object.watched) memory_.smudge(object);
  }
  if (std::exchange(orderIsLost_, true)) return;
  orderIsUnknown_ = true;
  flow_.abandon();
  if (!hasSkipped_ && run_.leftOut.empty())
    run_.leftOut =
        "in '" + launch_.name + "', a wait that depends on unknown values is not modelled";
  mbarriers_.beginBlock();
  for (Thread &thread : threads_) {
    if (thread.state == Thread::State::AtMbarrier) resume(thread, {1});
    if (thread.state == Thread::State::Counted || thread.state == Thread::State::BeforeSkip)
      thread.state = Thread::State::Ready;
  }
}

bool Machine::wakeWaiters() {
  if (std::ranges::count(threads_, Thread::State::BeforeSkip, &Thread::state) != 0) {
    hasSkipped_ = true;
    loseOrder();
    return true;
  }
  if (!mbarriers_.hasWaiters()) return false;
  if (const std::optional<unsigned> stuck = mbarriers_.timeOut()) {
    const Thread &thread = threads_[*stuck];
    const Op &op = code_.ops[thread.pc - 1];
    report(thread, Hazard::Kind::EndlessLoop, op.site, 0, [&](Hazard &hazard) {
      const uint64_t address = thread.registers[op.a].bits;
      hazard.element = memory_.objects[objectOf(address)].elementAt(offsetOf(address), 8);
    });
    run_.end = BlockRun::End::Stuck;
  }
  return true;
}

void Machine::countAtBarrier(std::span<Thread> warp) {
  const auto first = std::ranges::find(warp, Thread::State::AtNamedBarrier, &Thread::state);
  if (first == warp.end()) return;
  const Op &op = code_.ops[first->pc - 1];
  const Value barrier = first->registers[op.a], threads = first->registers[op.b];
  if (orderIsLost_ || first->guessing || std::max(barrier.taint, threads.taint) != kExact)
    loseOrder();
  const bool waits = !orderIsLost_ && first->registers[op.c].bits != 0;
  for (Thread &thread : warp) {
    if (thread.state == Thread::State::AtNamedBarrier)
      thread.state = waits ? Thread::State::Counted : Thread::State::Ready;
  }
  if (orderIsLost_) return;
  const uint32_t going =
      order_.arrive(first->index / kWarpSize, barrier.bits, threads.bits, waits, ++memory_.clock);
  for (size_t i = 0; going != 0 && i < threads_.size(); ++i) {
    Thread::State &state = threads_[i].state;
    if (state == Thread::State::Counted && (going >> i / kWarpSize & 1) != 0)
      state = Thread::State::Ready;
  }
}

/// Blocks run one after the other, so at a grid's barrier this one is not where the others are.
void Machine::forgetOtherBlocks() {
  if (launch_.grid->count() == 1) return;
  hasSkipped_ = true;
  for (Object &object : memory_.objects) {
    if (object.watched && object.space == MemorySpace::Global) memory_.smudge(object);
  }
}

void Machine::passGridBarrier(bool guessed) {
  orderIsUnknown_ |= guessed;
  gridBarrierClocks_.push_back(barrierClock_);
  forgetOtherBlocks();
  if (code_.hasPeerPointers) forgetShared();
}

bool Machine::isOrdered(Stamp stamp, const Thread &thread) const {
  const unsigned warp = stamp.thread / kWarpSize;
  if (stamp.clock >= blockClock_) return order_.orders(warp, stamp.clock, thread.index / kWarpSize);
  // How many of the grid's barriers the block that ran at that time had passed.
  const auto phaseAt = [&](uint32_t clock) {
    const auto next = std::ranges::upper_bound(timeline_.blocks, clock, {},
                                               [](const auto &block) { return block.first; });
    return std::ranges::upper_bound(gridBarrierClocks_, clock) -
           std::ranges::upper_bound(gridBarrierClocks_, std::prev(next)->first);
  };
  return order_.ordersAcrossBlocks(warp, stamp.clock) ||
         phaseAt(stamp.clock) != phaseAt(memory_.clock);
}

}  // namespace cutriage::device
