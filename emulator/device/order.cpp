// Fences, flags, asynchronous copies and mbarriers.
#include <cstring>

#include "emulator/device/block.h"

namespace cutriage::emulated {

void fence(Thread *thread, uint64_t blockOnly) {
  Block &block = *thread->block;
  block.order.fence(thread->number / kWarpSize, blockOnly != 0, ++block.clock);
}

void publish(Thread *thread, uint64_t flag) {
  thread->block->order.publish(thread->number / kWarpSize, flag, thread->block->clock);
}

void observe(Thread *thread, uint64_t flag, uint64_t /*held*/) {
  thread->block->order.observe(thread->number / kWarpSize, flag);
}

// The data is taken out of shared memory again, so that a read that comes too early gets NaN.
void pendingCopy(Thread *thread, uint64_t address, uint64_t bytes, uint64_t mbarrier,
                 const Site *site) {
  const auto [owner, offset] = thread->block->ownerOf(address);
  Block &block = *owner;
  if (thread->block->hasStopped() || offset >= block.sharedBytes ||
      offset + bytes > block.sharedBytes)
    return;
  PendingCopy copy{static_cast<uint32_t>(offset), static_cast<uint32_t>(bytes),
                   static_cast<uint16_t>(thread->number), static_cast<uint16_t>(site->id)};
  std::memcpy(copy.data, &block.shared[offset], bytes);
  block.copies.add(copy, mbarrier == 0 ? 0 : kSharedStart + thread->block->ownerOf(mbarrier).second,
                   block.clock);
  for (uint64_t at = offset; at < offset + bytes; at += sizeof block.board.fill)
    std::memcpy(&block.shared[at], &block.board.fill, sizeof block.board.fill);
  for (uint64_t cell = offset >> block.cellShift; cell < (offset + bytes) >> block.cellShift;
       ++cell)
    block.sharedCells[cell].write = {SharedAccess::kPending, copy.thread, copy.site};
}

void commitCopies(Thread *thread) { thread->block->copies.commit(thread->number); }

void awaitCopies(Thread *thread, uint64_t newest) {
  Block &block = *thread->block;
  block.copies.wait(thread->number, newest,
                    [&](const PendingCopy &copy) { block.arrive(thread->number, copy); });
}

void Block::arrive(unsigned waiter, const PendingCopy &copy) {
  const uint32_t cellBytes = 1U << cellShift;
  for (uint32_t done = 0; done < copy.bytes; done += cellBytes) {
    SharedAccess &write = sharedCells[(copy.address + done) >> cellShift].write;
    // A later write stands.
    if (write.clock != SharedAccess::kPending || write.thread != copy.thread) continue;
    write = {clock, static_cast<uint16_t>(waiter), write.site};
    std::memcpy(&shared[copy.address + done], copy.data + done, cellBytes);
  }
}

cuda::Mbarriers::Engine Block::mbarrierEngine() {
  return {order, clock,
          [this](cuda::Batch batch, unsigned waiter) {
            copies.land(batch, [&](const PendingCopy &copy) { arrive(waiter, copy); });
          },
          [this](unsigned thread, bool isComplete) { resume(threads[thread], isComplete); }};
}

void Block::resume(Thread &thread, uint64_t result) {
  Warp &warp = warps[thread.number / kWarpSize];
  thread.results[0] = result;
  warp.atMbarrier &= ~(1U << thread.lane);
  warp.ready |= 1U << thread.lane;
}

void Block::actOnMbarrier(Thread &thread) {
  const auto action = static_cast<cuda::MbarrierAction>(thread.operands[0]);
  const auto amount = static_cast<int32_t>(thread.operands[2]);
  // No thread can wait at another block's.
  if (action == cuda::MbarrierAction::Wait)
    return static_cast<void>(mbarriers.act(thread.number, action, thread.operands[1], amount));
  const auto [owner, offset] = ownerOf(thread.operands[1]);
  resume(thread, owner->mbarriers.act(owner == this ? thread.number : cuda::Mbarriers::kStranger,
                                      action, kSharedStart + offset, amount));
}

void Block::timeOut() {
  if (const std::optional<unsigned> stuck = mbarriers.timeOut())
    end({State::Hung,
         0,
         {cuda::Fault::EndlessWait,
          describe(*stuck, run) + " waits for a phase of an mbarrier that no thread will complete",
          threads[*stuck].waitsAt->line}});
}

}  // namespace cutriage::emulated
