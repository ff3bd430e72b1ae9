// A kernel as register code: what the machine runs.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "analyzer/device/device_facts.h"
#include "cuda/collectives.h"
#include "cuda/math.h"

namespace llvm {
class GlobalVariable;
}

namespace cutriage::device {

/// How far a value can be trusted. The larger of two taints is the taint of their combination.
using Taint = uint32_t;
constexpr Taint kExact = 0;
constexpr Taint kUnknown = 1;      ///< The bits are a plausible stand-in.
constexpr Taint kFirstHazard = 2;  ///< Plus the index of the hazard that the value comes from.

/// Integers are kept sign-extended, so `true` is all ones.
struct Value {
  uint64_t bits = 0;
  Taint taint = kExact;
  uint32_t flow = 0;  ///< Its node in the data-flow graph, or 0.
};

/// Keeps the low `64 - shift` bits and extends their sign.
inline uint64_t extend(uint64_t bits, unsigned shift) {
  return static_cast<int64_t>(bits << shift) >> shift;
}

using Slot = uint32_t;  ///< An index into a thread's registers.
enum : Slot {
  kZeroSlot = 0,
  kThreadIndexSlot = 1,
  kBlockIndexSlot = 4,
  kBlockSizeSlot = 7,
  kGridSizeSlot = 10,
  kClusterSizeSlot = 13,
  kLaneSlot = 16,
  kFirstFreeSlot
};

using SiteId = uint16_t;  ///< 0 is no site.

/// In `int i = blockIdx.x * blockDim.x` the factors are unsigned, and the product is read as
/// signed.
enum ProductMode : uint8_t { kUnsignedProduct, kSignedProduct, kSignedFactors };

enum class Opcode : uint8_t {
  Move,  ///< A phi's copy.
  Add,
  Sub,
  Mul,
  And,
  Offset,      ///< a + b * number
  CheckedAdd,  ///< number, for the three: not part of an index
  CheckedMul,  ///< mode: a ProductMode
  CheckedTrunc,
  Equal,  ///< mode, for the three comparisons: negate
  Less,
  Below,
  Select,
  Integer,  ///< function(a, b, c)
  Divide,
  Real,    ///< As Integer, followed in the data-flow graph; c is constant; mode: a RealMode
  Opaque,  ///< number: 1 more than the index of what is left out, if anything is
  Forget,  ///< number: the index of what an operation that is left out may write
  Undefined,
  SharedPointer,  ///< for the 32 bits of a
  WindowAddress,  ///< of the shared pointer a, where that must fit a descriptor
  PeerPointer,    ///< to where a points, in another block
  Space,          ///< of a
  Aligned,        ///< faults unless a is a multiple of b
  Load,
  Store,   ///< *a = b
  Atomic,  ///< *a = function(*a, b); or as the mode says
  CopyBytes,
  FillBytes,
  Jump,          ///< to b
  Branch,        ///< a ? b : c; number: its Region
  LoopHead,      ///< a counts the visits; number: its Loop
  Barrier,       ///< function(threads whose a is set, all that wait); mode: also for other blocks
  NamedBarrier,  ///< number a, for b threads; c: it waits
  Pause,
  Fence,        ///< a: for the block only
  Publish,      ///< the flag at a
  Observe,      ///< the flag at a, which held b
  PendingCopy,  ///< b bytes at a, for the mbarrier c; the next site is that of their arrival
  CommitCopies,
  AwaitCopies,  ///< but for a groups
  Mbarrier,     ///< at a, which held c; b: the amount; mode: a cuda::MbarrierAction
  Warp,         ///< mask a; number: its WarpOperation; mode: it gives a real
  Tell,         ///< number: its list of words
  Trap,
  Unsupported,  ///< ends the block; number: as of Opaque
  Exit,
};

/// A call of this function hands its words to `BlockPlan::listen`, and gives the answer.
inline constexpr const char *kTellFunction = "cutriage.tell";

enum class RealMode : uint8_t { Map, Merge, Product, Escape };

/// The modes of an atomic: it stores only if *a == c; it does not read *a; it does not store.
constexpr uint8_t kCompares = 1, kOnlyStores = 2, kOnlyLoads = 3;

struct Op {
  Opcode code = Opcode::Exit;
  uint8_t shift = 0;  ///< 64 less the width of the result.
  uint8_t mode = 0;
  SiteId site = 0;
  Slot to = 0, a = 0, b = 0, c = 0;
  union {
    int64_t number = 0;
    cuda::MathFunction function;
  };
};

struct Site {
  SourcePos pos, kernelPos;
  std::string header;  ///< As of ThreadEvent.
  ThreadEvent::Action action = ThreadEvent::Action::None;
  uint8_t size = 0;
  uint8_t alignment = 1;
  bool isReal = false;
  bool isVolatile = false;
  bool adds = false;
  bool readsFlag = false;
  bool isForOneBlock = false;  ///< Of an atomic.
  bool isPending = false;      ///< It stamps what an asynchronous copy has yet to write.
};

struct WarpOperation {
  const cuda::Collective *collective = nullptr;
  /// Each slot, with 64 less the width of its type.
  std::vector<std::pair<Slot, uint8_t>> operands, results;
};

/// The memory that some instructions may touch: the slots of base pointers, or anything.
struct Targets {
  std::vector<Slot> bases;
  bool anything = false;
  bool order = false;  ///< They use an mbarrier, or may order threads in a way that is not known.
  bool empty() const { return bases.empty() && !anything; }
};

/// The code between a branch and the point where its two sides meet.
struct Region {
  static constexpr uint32_t kNoJoin = UINT32_MAX;
  uint32_t join = kNoJoin;
  Targets stores;
  std::optional<bool> leavesLoopOn;
  bool waits = false;  ///< Has a barrier or a warp operation.
};

struct Loop {
  enum class Effect {
    Private,  ///< Writes only the thread's own variables.
    Staging,  ///< Fills shared memory, with no barrier.
    Stores,   ///< Writes global memory, with no barrier.
    Synchronizes,
  };
  enum class StaysWhile { Less, LessOrEqual, Unequal };
  struct Carried {
    Slot value = 0, previous = 0;
    uint8_t shift = 0;
    bool linear = false;   ///< Grows by the same step in each iteration.
    bool decides = false;  ///< The exit condition is made from it.
  };

  uint32_t start = 0;
  SiteId site = 0;
  Slot visits = 0, condition = 0;
  bool staysOn = true;
  std::vector<Carried> carried;
  /// The only exit depends on nothing but the `decides` values.
  bool closed = false;

  /// Where `left - right` is linear, the remaining iterations can be counted and passed over.
  bool countable = false;
  Slot left = 0, right = 0;
  StaysWhile staysWhile = StaysWhile::Less;
  bool isUnsigned = false;
  Slot history = 0;  ///< Three slots: the last difference, and the two costs so far.
  Effect effect = Effect::Private;
  Targets stores;
  bool readsScratch = false;  ///< Reads shared or local memory.
  bool overwrites = true;     ///< May change global memory that the kernel has written.
};

struct KernelCode {
  struct Parameter {
    Slot slot = 0;
    unsigned bytes = 0;
    bool inMemory = false;  ///< A struct: the slot holds its address.
    bool isBool = false;
  };
  struct Variable {
    Slot slot = 0;
    const llvm::GlobalVariable *global = nullptr;
    int64_t offset = 0;
  };
  struct Local {
    Slot slot = 0;
    std::string name;
    uint64_t bytes = 0;
    unsigned elementBytes = 0;
  };

  std::vector<Op> ops;
  std::vector<Value> registers;  ///< Their first values: the constants.
  std::vector<Site> sites;
  std::vector<Region> regions;
  std::vector<Loop> loops;
  /// Of the countable loops that hold each barrier. In any other, a visit need not be a step.
  std::map<SiteId, std::vector<Slot>> visitsAround;
  std::vector<WarpOperation> warpOperations;
  std::vector<std::vector<Slot>> told;
  std::vector<std::string> leftOut;
  std::vector<Targets> forgotten;
  /// One of `leftOut` that a thread may reach in work that is not run.
  std::string hidden;

  std::vector<Parameter> parameters;
  std::vector<Variable> variables;
  std::vector<Local> locals;

  Targets loads, stores, atomics;
  unsigned smallestScratchAccess = 4, smallestGlobalStore = 4;
  bool waits = false;  ///< Has a barrier or a warp operation.
  /// Has a fence or a compare-and-swap, so plain accesses beside its atomics may be meant.
  bool handshakes = false;
  bool hidesWrites = false;       ///< Has an operation that is left out, and may write.
  bool meetsOtherBlocks = false;  ///< At the barrier of the grid or a cluster.
  bool hasMbarriers = false, hasDescriptors = false, hasPeerPointers = false;
  Dim3 cluster;
  LaunchFacts facts;  ///< What holds for every launch.
};

}  // namespace cutriage::device
