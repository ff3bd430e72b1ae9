// The threads and the shared memory of one block, used again for block after block.
#pragma once

#include <random>

#include "cuda/mbarriers.h"
#include "emulator/device/launch.h"
#include "emulator/device/shadow.h"
#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/DenseSet.h"

namespace cutriage::emulated {

// The values of cudaError_t for a fault.
constexpr int kIllegalAddress = 700, kAssertError = 710, kMisalignedAddress = 716,
              kInvalidAddressSpace = 717, kLaunchFailure = 719;

/// What all blocks of a launch have in common.
struct Grid {
  const Kernel &kernel;
  Board &board;
  Schedule schedule;
  GlobalShadow shadow{board, kernel.smallestGlobalStore};
  /// The block of each turn. Empty where turns follow the blocks' numbers.
  std::vector<uint64_t> chosen;

  uint64_t blockCount() const { return uint64_t{board.grid[0]} * board.grid[1] * board.grid[2]; }
  uint32_t threadCount() const { return board.block[0] * board.block[1] * board.block[2]; }
  Triple cluster() const;
  /// 1 where the blocks of a cluster need not run together.
  uint32_t blocksInCluster() const;
  /// How many blocks must take turns, as they wait for each other: a cluster's, the grid's, or one.
  uint64_t gangSize() const;
  /// The blocks of a cluster have turns in a row.
  Triple indexOfRun(uint32_t run) const;
};

/// A bit for each lane.
struct Warp {
  uint32_t ready = 0, atWarpOperation = 0, atBarrier = 0, atMbarrier = 0;
  uint32_t clock = 0;  ///< The block's, when the lanes last met.
  uint32_t delay = 0;  ///< Turns to sit out.

  uint32_t live() const { return ready | atWarpOperation | atBarrier | atMbarrier; }
};

struct PendingCopy {
  uint32_t address = 0, bytes = 0;  ///< In the block's shared memory.
  uint16_t thread = 0, site = 0;
  char data[16] = {};
};

struct SharedAccess {
  /// The clock of a write that an asynchronous copy has yet to make. It is before any block's
  /// start.
  static constexpr uint32_t kPending = 1;
  uint32_t clock = 0;
  uint16_t thread = 0, site = 0;
};

class Block {
 public:
  explicit Block(Grid &grid);
  Block(const Block &) = delete;

  void begin(uint32_t run, int64_t fuel);
  /// Gives each warp a turn. False once the block has ended.
  bool advance();
  /// For a gang in which every block that has not ended `isIdle`: lets some go on, or ends one.
  static void wake(llvm::ArrayRef<Block *> gang);

  int64_t spent() const {
    return granted_ - (stopped_ ? leftAtStop_ : std::max<int64_t>(registers.fuel, 0));
  }
  bool hasStopped() const { return registers.fuel < 0; }
  void stop();
  void end(Ending ending);

  /// "block (1,0,0), thread (7,0,0)"
  std::string describe(uint32_t thread, uint32_t ofRun) const;
  /// Whether an access at `then` by another thread has nothing to order it before now.
  bool isConcurrent(uint32_t thread, uint32_t other, uint32_t then) const {
    return thread != other && then >= barrierClock &&
           (thread / kWarpSize != other / kWarpSize || then >= warps[thread / kWarpSize].clock) &&
           !order.orders(other / kWarpSize, then, thread / kWarpSize);
  }
  /// Whether the gang's barrier has come after a write by another block.
  bool hasMetSince(GlobalWrite write) const;
  /// The block in whose shared memory an address lies, and where in it.
  std::pair<Block *, uint64_t> ownerOf(uint64_t address);
  /// As a write of the thread that has waited for it.
  void arrive(unsigned waiter, const PendingCopy &copy);
  void *allocateFrame(const Thread &thread, uint64_t bytes);

  BlockRegisters registers;
  Grid &grid;
  Board &board;
  uint32_t run = 0, rank = 0;
  /// The blocks that take turns with this one, in the order of their runs. Empty for one alone.
  llvm::ArrayRef<Block *> gang;
  bool hasWorked = false;  ///< In its last turn, some thread did more than poll once again.
  bool isIdle = false;     ///< It waits for the others of its gang.
  /// Those that ran to their end, where nothing that they did hangs on the others.
  uint32_t finishedThreads = 0;
  std::vector<Thread> threads;
  std::vector<Warp> warps;

  /// Ticks whenever threads meet, and goes on from block to block.
  uint32_t clock = SharedAccess::kPending, startClock = 0, barrierClock = 0, gangClock = 0;
  cuda::Order order;
  cuda::PendingCopies<PendingCopy> copies;
  cuda::Mbarriers mbarriers{mbarrierEngine()};
  uint32_t sharedBytes = 0;  ///< As the launch asks; `shared` is as large as the GPU makes it.
  std::vector<char> shared;
  unsigned cellShift = 2;
  struct SharedCell {
    SharedAccess write, read;
    bool atomic = false;
  };
  std::vector<SharedCell> sharedCells;
  alignas(16) char nowhere[16] = {};  ///< Stands in for memory that is not there.

  Observations seen;
  std::vector<uint8_t> reported;  ///< For each site, a bit for each checker.
  /// Those reported: a site, and the other site with how near its thread is.
  llvm::DenseSet<std::pair<uint32_t, uint32_t>> races;

 private:
  void runThread(Thread &thread);
  void runWithoutWaits();
  bool advanceWarp(uint32_t warp);
  void countAtNamedBarrier(uint32_t warp);
  cuda::Mbarriers::Engine mbarrierEngine();
  void actOnMbarrier(Thread &thread);
  void resume(Thread &thread, uint64_t result);
  void timeOut();
  const Thread *firstWaiting() const;
  bool waitsForGang() const;
  void releaseBarrier();
  void hang(uint32_t warp);

  std::vector<char> local_, frames_;
  std::minstd_rand random_;
  int64_t granted_ = 0, leftAtStop_ = 0;
  bool stopped_ = false;
};

/// Completes one warp operation for which all lanes have come.
bool completeWarpOperation(Block &block, uint32_t warp);

}  // namespace cutriage::emulated
