// Fences, flags and asynchronous copies.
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

void observe(Thread *thread, uint64_t flag) {
  thread->block->order.observe(thread->number / kWarpSize, flag);
}

// The data is taken out of shared memory again, so that a read that comes too early gets NaN.
void pendingCopy(Thread *thread, uint64_t address, uint64_t bytes, const Site *site) {
  Block &block = *thread->block;
  const uint64_t offset = address - kSharedStart;
  if (block.hasStopped() || offset >= block.sharedBytes || offset + bytes > block.sharedBytes)
    return;
  PendingCopy copy{static_cast<uint32_t>(offset), static_cast<uint32_t>(bytes),
                   static_cast<uint16_t>(site->id)};
  std::memcpy(copy.data, &block.shared[offset], bytes);
  block.copies[thread->number].add(copy);
  for (uint64_t at = offset; at < offset + bytes; at += sizeof block.board.fill)
    std::memcpy(&block.shared[at], &block.board.fill, sizeof block.board.fill);
  for (uint64_t cell = offset >> block.cellShift; cell < (offset + bytes) >> block.cellShift;
       ++cell)
    block.sharedCells[cell].write = {SharedAccess::kPending, static_cast<uint16_t>(thread->number),
                                     copy.site};
}

void commitCopies(Thread *thread) { thread->block->copies[thread->number].commit(); }

void awaitCopies(Thread *thread, uint64_t newest) {
  Block &block = *thread->block;
  const uint32_t cellBytes = 1U << block.cellShift;
  block.copies[thread->number].wait(newest, [&](const PendingCopy &copy) {
    for (uint32_t done = 0; done < copy.bytes; done += cellBytes) {
      SharedAccess &write = block.sharedCells[(copy.address + done) >> block.cellShift].write;
      // A later write stands.
      if (write.clock != SharedAccess::kPending || write.thread != thread->number) continue;
      write.clock = block.clock;
      std::memcpy(&block.shared[copy.address + done], copy.data + done, cellBytes);
    }
  });
}

}  // namespace cutriage::emulated
