// Asynchronous copies, and the order that fences, flags, named barriers and the grid's barrier
// give.
#include "analyzer/device/machine.h"

namespace cutriage::device {

/// The shared array that is nearest in the low 32 bits, so that an overrun is still that array's.
uint64_t Machine::sharedPointer(uint32_t address) const {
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

/// Takes the words that were just stored out of memory again.
void Machine::leavePending(const Thread &thread, const Op &op) {
  const Value address = thread.registers[op.a];
  const uint64_t bytes = thread.registers[op.b].bits, offset = offsetOf(address.bits);
  const ObjectId id = objectOf(address.bits);
  if (thread.guessing || address.taint != kExact || id < firstScratch_ ||
      id >= memory_.objects.size())
    return;
  Object &object = memory_.objects[id];
  if (offset >= object.size || offset + bytes > object.size || offset % 4 != 0) return;
  PendingCopy copy{address.bits, op.site, static_cast<unsigned>(bytes / 4)};
  for (unsigned word = 0; word < copy.words; ++word) {
    copy.values[word] = object.read(offset + 4 * word, 4);
    object.write(offset + 4 * word, 4, {.taint = kUnwritten},
                 {memory_.clock, thread.index, op.site});
  }
  copies_[thread.index].add(copy);
}

void Machine::arrive(const Thread &thread, const PendingCopy &copy) {
  Object &object = memory_.objects[objectOf(copy.address)];
  for (unsigned word = 0; word < copy.words; ++word) {
    const uint64_t offset = offsetOf(copy.address) + 4 * word;
    const Stamp mark = object.cell(offset >> object.cellShift).write;
    // A later write stands, and so does what has been forgotten.
    if (mark.clock < object.validFrom || mark.thread != thread.index || mark.site != copy.site)
      continue;
    object.write(offset, 4, copy.values[word],
                 {memory_.clock, thread.index, static_cast<SiteId>(copy.site + 1)});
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
  copies_.resize(threads_.size());
  if (op.code == Opcode::PendingCopy) return leavePending(thread, op);
  if (op.code == Opcode::CommitCopies) return copies_[thread.index].commit();
  copies_[thread.index].wait(a.bits, [&](const PendingCopy &copy) { arrive(thread, copy); });
}

void Machine::countAtBarrier(std::span<Thread> warp) {
  const auto first = std::ranges::find(warp, Thread::State::AtNamedBarrier, &Thread::state);
  if (first == warp.end()) return;
  const Op &op = code_.ops[first->pc - 1];
  const Value barrier = first->registers[op.a], threads = first->registers[op.b];
  if (first->guessing || std::max(barrier.taint, threads.taint) != kExact) {
    return giveUp(op.site, "a named barrier that depends on unknown values");
  }
  const bool waits = first->registers[op.c].bits != 0;
  for (Thread &thread : warp) {
    if (thread.state == Thread::State::AtNamedBarrier)
      thread.state = waits ? Thread::State::Counted : Thread::State::Ready;
  }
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
