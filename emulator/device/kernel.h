// A kernel as native code, and the places at which that code calls back into the device.
#pragma once

#include <cstdint>
#include <deque>
#include <set>
#include <string>
#include <vector>

#include "cuda/collectives.h"
#include "cuda/gpus.h"
#include "cuda/math.h"
#include "emulator/shim/protocol.h"

namespace cutriage::emulated {

struct Thread;

/// Like device addresses, these are only ever looked up. The low half of a shared address is what
/// PTX calls its address in the shared window.
constexpr uint64_t kSharedWindow = uint64_t{1} << 53, kSharedStart = kSharedWindow + 1024;
/// An address in another block of the cluster has 1 more than that block's rank in these bits.
constexpr unsigned kRankShift = 24;
constexpr uint64_t kLocalStart = uint64_t{1} << 52;

enum class Space : uint8_t { Unknown, Shared, Local, Module };

struct Site {
  enum class Kind : uint8_t {
    Load,
    Store,
    Atomic,
    Yield,
    YieldForMemory,  ///< Before a load from global memory.
    Barrier,
    NamedBarrier,
    ClusterBarrier,
    GridBarrier,
    Mbarrier,
    Collective,
    Assert,
    Trap,
    Endless,
    NotGlobal,
    Unsupported,
  };
  Kind kind = Kind::Load;
  uint8_t bytes = 0, alignment = 1;
  /// The variable that the address is derived from, where there is just one.
  Space space = Space::Unknown;
  bool isConstant = false;
  bool readsFlag = false, isForOneBlock = false;
  uint32_t begin = 0, end = UINT32_MAX;
  uint32_t id =
      0;  ///< Lanes with the lowest go first, which brings a divergent warp together again.
  uint32_t line = 0;
  std::string text;                    ///< The variable's name, or what is not supported.
  cuda::MathFunction tally = nullptr;  ///< Of a barrier.
  const cuda::Collective *collective = nullptr;

  bool isBarrier() const { return kind >= Kind::Barrier && kind <= Kind::GridBarrier; }
  bool isYield() const { return kind == Kind::Yield || kind == Kind::YieldForMemory; }
};

/// What a launch needs to know before any code is made.
struct Signature {
  std::vector<Parameter> parameters;
  uint32_t mostThreads = 0;
  uint32_t staticSharedBytes = 0;
};

struct Kernel {
  std::string name;
  /// Runs a thread to its end, or to where it first waits; then it returns what `resume` takes.
  void *(*start)(Thread *, const void *arguments) = nullptr;
  void (*resume)(void *frame) = nullptr;

  std::deque<Site> sites;
  uint32_t staticSharedBytes = 0, localBytes = 0;
  std::set<uint32_t> writtenArguments;  ///< The offsets of the pointers that it may write through.
  bool waits = false;
  bool hasAtomics = false, hasFences = false, hasNarrowAccesses = false;
  bool hasDynamicShared = false, hasMbarriers = false;
  bool ordersItself = false;  ///< With fences, flags, mbarriers or named barriers.
  bool polls = false, hasGridBarrier = false;
  bool usesCluster = false;  ///< Its barrier, or the shared memory of its other blocks.
  Dim3 cluster;              ///< As the kernel declares it.
  unsigned smallestGlobalStore = 4;
};

}  // namespace cutriage::emulated
