// Blocks that wait for each other, and so take turns: those of a cluster, or of the whole grid.
#include "emulator/device/block.h"
#include "llvm/ADT/STLExtras.h"

namespace cutriage::emulated {

Triple Grid::cluster() const {
  if (board.cluster[0] != 0) return std::to_array(board.cluster);
  return {kernel.cluster.x, kernel.cluster.y, kernel.cluster.z};
}

uint32_t Grid::blocksInCluster() const {
  const auto [x, y, z] = cluster();
  return kernel.usesCluster ? x * y * z : 1;
}

uint64_t Grid::gangSize() const {
  if (blocksInCluster() > 1) return blocksInCluster();
  // A kernel that makes its own barrier counts on all blocks being on the GPU at once.
  const bool fitsGpu = board.isCooperative || blockCount() <= kDefaultGpu.multiprocessors;
  return kernel.hasGridBarrier || (kernel.polls && fitsGpu) ? blockCount() : 1;
}

uint64_t peerPointer(Thread *thread, uint64_t address, uint64_t rank) {
  const uint64_t own = kSharedStart + thread->block->ownerOf(address).second;
  return rank == thread->block->rank ? own : own + ((rank + 1) << kRankShift);
}

std::pair<Block *, uint64_t> Block::ownerOf(uint64_t address) {
  const uint64_t offset = address - kSharedStart, mark = offset >> kRankShift;
  if (mark != 0 && grid.blocksInCluster() > 1)
    for (Block *peer : gang)
      if (peer != this && peer->rank + 1 == mark) return {peer, offset - (mark << kRankShift)};
  return {this, offset};
}

bool Block::hasMetSince(GlobalWrite write) const {
  if (gang.empty() || write.run - gang.front()->run >= gang.size()) return false;
  const Block &writer = *gang[write.run - gang.front()->run];
  // The clock of a write stops at its highest value.
  return writer.startClock + write.clock < writer.gangClock;
}

const Thread *Block::firstWaiting() const {
  const auto found = llvm::find_if(threads, [](const Thread &thread) { return thread.waitsAt; });
  return found == threads.end() ? nullptr : &*found;
}

bool Block::waitsForGang() const {
  if (gang.empty()) return false;
  const bool isCluster = grid.blocksInCluster() > 1;
  if (mbarriers.hasWaiters()) return isCluster;
  return firstWaiting()->waitsAt->kind ==
         (isCluster ? Site::Kind::ClusterBarrier : Site::Kind::GridBarrier);
}

void Block::wake(llvm::ArrayRef<Block *> gang) {
  const auto waitsForMbarrier = [](const Block *block) { return block->mbarriers.hasWaiters(); };
  if (llvm::any_of(gang, waitsForMbarrier)) {
    for (Block *block : gang)
      if (waitsForMbarrier(block)) block->timeOut();
    return;
  }
  // A cluster's barrier does not wait for a block that has left.
  const auto *gone = std::ranges::find(gang, false, &Block::isIdle);
  for (Block *block : gang) {
    if (block->isIdle && gone != gang.end() && block->grid.blocksInCluster() == 1) {
      const Thread &waiting = *block->firstWaiting();
      return block->end(
          {State::Hung,
           0,
           {cuda::Fault::EndlessWait,
            block->describe(waiting.number, block->run) + " waits at the grid's barrier, and " +
                block->describe(0, (*gone)->run) + " has returned",
            waiting.waitsAt->line}});
    }
    if (block->isIdle) block->releaseBarrier();
    block->gangClock = ++block->clock;
  }
}

}  // namespace cutriage::emulated
