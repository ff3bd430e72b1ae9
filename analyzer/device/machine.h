// Runs blocks of one launch, a thread at a time, and records the hazards that it meets.
#pragma once

#include <span>

#include "analyzer/device/flow.h"
#include "analyzer/device/hazard_log.h"
#include "analyzer/device/memory.h"
#include "cuda/mbarriers.h"
#include "llvm/ADT/STLFunctionalExtras.h"

namespace cutriage::device {

/// How much of the long loops is passed over. What they would have computed becomes unknown.
enum class Pace {
  Exact,
  Lean,    ///< Only a few threads run the loops that write nothing but their own variables.
  Sketch,  ///< Every long loop is cut to its first and last iterations.
};

struct BlockPlan {
  Index3 block;
  Pace pace = Pace::Exact;
  uint64_t maxSteps = 0;
  bool followFlow = false;
  uint32_t focus = 0;  ///< A thread to add to the few.
  /// Needed for code that calls `kTellFunction`.
  llvm::function_ref<uint32_t(unsigned thread, std::span<const uint64_t> words)> listen;
};

struct BlockRun {
  enum class End { Finished, Stuck, OutOfSteps, Unsupported };
  End end = End::Finished;
  std::string reason;    ///< What is unsupported.
  std::string leftOut;   ///< The first thing that was not modelled, and did not end the block.
  bool guessed = false;  ///< A thread came to a branch on an unknown value.
  uint64_t steps = 0;
  uint64_t exactSteps = 0, leanSteps = 0;  ///< Estimates for the other paces.
};

/// When each block ran, to tell whose a stamp is.
struct Timeline {
  const KernelCode *code = nullptr;
  Dim3 blockSize;
  std::vector<std::pair<uint32_t, Index3>> blocks;

  ThreadEvent eventOf(Stamp stamp) const;
};

/// The objects behind each base pointer of a launch.
std::vector<ObjectId> buffersOf(const Targets &targets, const KernelCode &code,
                                const Launch &launch, Memory &memory);

class Machine {
 public:
  /// `everyBlock`: all blocks will be run, so the sums that atomics make in global memory are
  /// known.
  Machine(const KernelCode &code, const Launch &launch, unsigned step, bool everyBlock,
          Memory &memory, HazardLog &log);
  Machine(const Machine &) = delete;
  ~Machine();

  BlockRun runBlock(const BlockPlan &plan);
  const Timeline &timeline() const { return timeline_; }

 private:
  struct Thread {
    enum class State : uint8_t {
      Ready,
      AtBarrier,
      AtWarp,
      AtNamedBarrier,
      Counted,
      AtMbarrier,
      BeforeSkip,  ///< Of a loop with mbarriers. The others first get as far as they can.
      Done,
    };
    Value *registers = nullptr;
    uint32_t pc = 0;
    uint16_t index = 0;
    State state = State::Ready;
    bool focused = false;
    /// After a branch on an unknown value, and up to `join`, the path is only a guess.
    bool guessing = false;
    /// Since the block last met, a guess may have taken it past a wait, or to one too many.
    bool isAstray = false;
    /// It has passed over barriers, so its visits of loops no longer tell the iteration.
    bool skippedWaits = false;
    uint32_t join = Region::kNoJoin;
    uint32_t guessedIterations = 0;
    uint64_t steps = 0;
    uint64_t skipped = 0, skippedShared = 0;  ///< Steps passed over: all, and in no private loop.
  };
  struct Place {
    Object *object = nullptr;  ///< Null if the access cannot be made.
    uint64_t offset = 0;
    Taint taint = kExact;
  };

  struct PendingCopy {
    uint64_t address = 0;
    uint16_t thread = 0;
    SiteId site = 0;
    unsigned words = 0;
    std::array<Value, 4> values;
  };

  // machine_setup.cpp
  void bindVariables();
  void layOutWindow();
  void bindParameters();
  void bindLocals();
  Object &addObject(Slot slot, std::string name, MemorySpace space, uint64_t size);
  void startBlock();
  void startThread(Thread &thread);
  /// Makes unknown what the thread may have written in code that was not run.
  void forget(const Thread &thread, const Targets &stores, bool overwrites);
  ThreadEvent eventOf(const Thread &thread, SiteId site) const;
  template <typename Describe>
  Taint report(const Thread &thread, Hazard::Kind kind, SiteId site, uint32_t detail,
               Describe describe) {
    if (thread.guessing) return kUnknown;
    return log_.record(code_, kind, site, detail, [&](Hazard &hazard) {
      hazard.step = step_;
      hazard.event = eventOf(thread, site);
      describe(hazard);
    });
  }

  // machine_run.cpp
  void run(Thread &thread);
  Taint overflow(const Thread &thread, const Op &op, int64_t number);
  bool isMasked(const Op &op, Value a, Value b) const;
  /// Ends the block at something that is not modelled.
  void giveUp(SiteId site, const char *what);
  void noteLeftOut(const Op &op);
  bool guess(Thread &thread, const Op &op, Value condition);
  Value tell(const Thread &thread, const Op &op) const;

  // machine_memory.cpp
  Place locate(const Thread &thread, SiteId site, Value address);
  Place refuse(const Thread &thread, SiteId site, Value address);
  Value load(Thread &thread, SiteId site, Value address);
  Value loadFrom(Thread &thread, SiteId site, const Place &place, uint64_t address);
  void store(Thread &thread, SiteId site, Value address, Value value);
  void storeTo(Thread &thread, SiteId site, const Place &place, Value value);
  void storeSomewhere(Thread &thread, Value address, Value value);
  Value atomic(Thread &thread, const Op &op);
  Value spaceOf(Value address) const;
  void checkAlignment(const Thread &thread, const Op &op);
  void moveBytes(Thread &thread, const Op &op);
  bool isConcurrent(Stamp stamp, const Thread &thread, const Object &object) const;
  Taint race(const Thread &thread, SiteId site, Stamp other, const Place &place, bool again);
  Taint noteRead(const Thread &thread, SiteId site, Cell &cell, const Place &place);

  // machine_order.cpp
  uint64_t sharedPointer(uint32_t address) const;
  uint64_t windowAddress(uint64_t pointer) const;
  void leavePending(const Thread &thread, const Op &op);
  /// As a write of the thread that has waited for it.
  void arrive(unsigned waiter, const PendingCopy &copy);
  cuda::Mbarriers::Engine mbarrierEngine();
  void actOnMbarrier(Thread &thread, const Op &op);
  void resume(Thread &thread, Value result);
  /// For the rest of the block, no race is reported and only the block's own barrier waits. Any
  /// other wait calls this again, which makes unknown what the other threads may have written.
  void loseOrder();
  /// For when no thread can go on. False if none waits for an mbarrier or to pass over a loop.
  bool wakeWaiters();
  void forgetShared();
  /// Counts the warp at the named barrier where it stands, if any.
  void countAtBarrier(std::span<Thread> warp);
  void passGridBarrier(bool guessed);
  void forgetOtherBlocks();
  void signal(const Thread &thread, const Op &op);
  /// Whether these order an access that no barrier of the block or the warp does.
  bool isOrdered(Stamp stamp, const Thread &thread) const;

  // machine_schedule.cpp
  void runWarp(std::span<Thread> warp);
  void runWarpOperation(std::span<Thread> warp, const Thread &leader);
  void takePart(std::span<Thread> warp, Thread &thread, uint32_t present, Taint doubt);
  void reportDivergence(Hazard::Kind kind, const Thread &waiting, const Thread &other);
  /// For two threads at one barrier.
  bool isInOtherIteration(const Thread &one, const Thread &other) const;
  bool releaseBarrier();

  // machine_loops.cpp
  /// A loop that is still running at this visit of its head is checked for progress at the next.
  static constexpr uint64_t kProgressVisit = 80;
  /// Returns whether iterations were passed over, so that the head must be run again.
  bool atLoopHead(Thread &thread, const Loop &loop, uint64_t visit);
  void checkProgress(Thread &thread, const Loop &loop);
  bool skipIterations(Thread &thread, const Loop &loop, uint64_t visit);
  int64_t iterationsToSkip(const Thread &thread, const Loop &loop, uint64_t visit,
                           int64_t remaining) const;

  const KernelCode &code_;
  const Launch &launch_;
  const unsigned step_;
  const bool everyBlock_;
  Memory &memory_;
  HazardLog &log_;

  std::vector<Value> first_;      ///< The registers with which each thread starts.
  std::vector<Value> registers_;  ///< For all threads; for one, if they never wait.
  std::vector<Thread> threads_;
  ObjectId firstScratch_ = 0;  ///< Objects from here on live for this launch only.
  bool hasHugeBuffer_ = false;
  bool hasSkipped_ = false;

  BlockPlan plan_;
  BlockRun run_;
  Flow flow_;
  Timeline timeline_;
  uint32_t launchClock_ = 0, blockClock_ = 0, barrierClock_ = 0;
  std::array<uint32_t, kWarpSize> warpClocks_{};
  std::vector<uint32_t> gridBarrierClocks_;  ///< Of all blocks so far.
  cuda::Order order_;
  bool orderIsUnknown_ = false;  ///< Threads may have ordered global accesses in a way not seen.
  bool orderIsLost_ = false;
  cuda::PendingCopies<PendingCopy> copies_;
  cuda::Mbarriers mbarriers_{mbarrierEngine()};
  /// Where each shared array starts in a window as small as the GPU's, for a kernel with
  /// descriptors.
  std::vector<std::pair<ObjectId, int64_t>> window_;
};

}  // namespace cutriage::device
