// What the device code does under the launches of one call.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analyzer/launch.h"
#include "cuda/memory_space.h"
#include "cuda/races.h"

namespace cutriage {

struct Index3 {
  uint32_t x = 0, y = 0, z = 0;
  auto operator<=>(const Index3 &) const = default;
};

/// One thread at one instruction.
struct ThreadEvent {
  enum class Action { None, Read, Write, Atomic };
  SourcePos pos;        ///< The innermost place in the kernel's file.
  SourcePos kernelPos;  ///< The place in the kernel's own body, where `pos` is in a helper.
  Index3 block, thread;
  Action action = Action::None;
  bool isVolatile = false;
  bool adds = false;   ///< An atomicAdd.
  std::string header;  ///< Such as "scan.cuh:12", where all of the code is in headers.
};

struct Element {
  std::string array;
  MemorySpace space = MemorySpace::Global;
  int64_t index = 0;
  std::optional<int64_t> count;  ///< How many elements the array has.
  std::optional<BufferId> buffer;
  unsigned bytes = 0;  ///< Of one element.
};

/// An overrun this far leaves the pages that PyTorch's allocator holds around a tensor.
constexpr int64_t kFarBytes = 2 << 20;

/// The part of a shared or local array that nothing had written when it was read.
struct Gap {
  int64_t first = 0, last = 0;  ///< The run of such elements around the one that was read.
  int64_t written = 0;          ///< How many of the array's elements were written.
};

/// What kept the stores of a launch from an element.
struct Shortfall {
  enum class Kind {
    Guard,      ///< A condition stops the element's thread. With an `axis`, that is short too.
    LoopBound,  ///< Likewise.
    Axis,       ///< The element's thread lies past the end of `axis`.
    NoBlock,    ///< Likewise, and no block could hold the threads that it would take.
    Stride,     ///< The index steps further than the threads along `axis` reach.
    Diagonal,   ///< `axis` goes into the index both here and at `other`.
    Collision,  ///< Blocks that differ in `axis` write the same elements.
    Index,      ///< Nothing more is known than that the store misses it.
  };
  Kind kind = Kind::Index;
  unsigned step = 0;
  SourcePos pos;  ///< In the kernel: the condition, the stride, the index, or the use of the axis.
  SourcePos store, other;
  std::optional<LaunchAxis> axis;
  Index3 block, thread;             ///< Those to which the element falls.
  bool mapsOtherwise = false;       ///< The launch's shape and the kernel's indices do not agree.
  bool loadsTile = false;           ///< The stores copy data into shared memory.
  std::vector<int64_t> dimensions;  ///< Of a shared or local array, as it is declared.
};

/// Something that a thread was seen to do, and should not.
struct Hazard {
  enum class Kind {
    OutOfBounds,        ///< `number` is the distance from the array, in bytes.
    Misaligned,         ///< `number` is the alignment that the access needs.
    Overflow,           ///< `number` is the true value of a 32-bit sum or product.
    Uninitialized,      ///< With no `element.array`, a variable in a register.
    Race,               ///< With `other`.
    ExitBeforeBarrier,  ///< `other` has returned.
    SplitBarrier,       ///< `other` waits at another barrier.
    StaggeredBarrier,   ///< `other`, of its warp, waits at this one in another iteration.
    AbsentLane,         ///< A shuffle reads lane `number`, which takes no part in it.
    StrandedWarp,       ///< The mask names `other`, which waits at a barrier.
    DroppedValue,       ///< `element` goes into a reduction and not into its result.
    InputWrite,
    LocalAtomic,
    EndlessLoop,
    Trap,
    PendingCopy,  ///< A read of what `other` copies asynchronously, and has not waited for.
    OutsideMask,  ///< A warp operation whose mask, `number`, leaves out the lane itself.
  };
  Kind kind = Kind::Trap;
  unsigned step = 0;  ///< The launch, in DeviceProgram::steps.
  ThreadEvent event;
  std::optional<ThreadEvent> other;
  Element element;
  int64_t number = 0;
  /// The value that it gave was stored to global memory, or chose an address or a branch.
  bool consumed = false;
  cuda::RaceKind raceKind = cuda::RaceKind::MissingBarrier;
  bool sameWarp = false;  ///< `other` is a lane of the same warp.
  bool again = false;    ///< Race: the thread has written the element before, and not waited since.
  bool inIndex = false;  ///< Overflow: in an index, and not on the way to a real.
  bool inTree = false;   ///< DroppedValue: the reduction is a tree, so it is no sliding window.
  std::optional<Gap> gap;              ///< Uninitialized.
  std::optional<Shortfall> shortfall;  ///< Uninitialized.
};

/// The constant from which a loop starts to reduce.
struct Identity {
  enum class Operation { Sum, Product, Max, Min };
  Operation operation = Operation::Sum;
  double value = 0;
  SourcePos pos;
  std::optional<unsigned> parameter;  ///< The kernel parameter that gives the value.
};

/// A buffer that is indexed from end to end in 32 bits.
struct NarrowIndex {
  SourcePos pos;
  BufferId buffer = 0;
  bool isSigned = true;
};

struct LaunchFacts {
  unsigned step = 0;
  std::vector<SourcePos> barriers;      ///< In the kernel's own body.
  std::vector<SourcePos> uniformLoops;  ///< Loops that all threads of a block run equally often.
  std::vector<Identity> identities;
  std::vector<NarrowIndex> narrowIndexes;
  bool stores = true;    ///< The kernel has a store, to any memory.
  bool computes = true;  ///< It has arithmetic on reals.
};

/// An element of a result that does not get the reference's value.
struct WrongElement {
  Element element;
  SourcePos pos;  ///< The store, or else the last launch that may write it, or the allocation.
  unsigned step = 0;
  std::optional<ThreadEvent> writer;  ///< None: no thread writes it.
  std::optional<double> value;        ///< None: uninitialized.
  std::optional<double> expected;
  std::optional<Shortfall> shortfall;  ///< Why no thread writes it.
  bool isUntouched = false;            ///< Nothing has a store to any of its buffer.
};

/// The elements of tensors after a call, in row-major order; nothing where one is not known.
struct ValuesLeft {
  std::vector<std::optional<std::string>> results;
  std::map<std::string, std::optional<std::string>> arguments;  ///< Those that may have changed.
};

struct DeviceFacts {
  std::optional<ValuesLeft> left;  ///< Of a traced call that was followed to its end.
  std::vector<Hazard> hazards;
  std::vector<LaunchFacts> launches;
  std::vector<BufferId> unreadBuffers;  ///< No step can read them.
  /// Whether anything that a kernel writes can flow into a result, where that is known.
  std::optional<bool> kernelsReachResult;

  uint64_t comparedElements = 0;  ///< Written with exact values, and compared with the reference.
  uint64_t wrongElements = 0;
  std::optional<WrongElement> wrongValue;
  /// Many values were compared, and each is this multiple of the reference's.
  std::optional<double> commonFactor;
  /// Many values were compared, and each is this argument's element at the same place.
  std::optional<BufferId> copiedArgument;
  std::optional<WrongElement> unwritten;
  /// An element that nothing writes, and that the library call at its `step` takes into a result.
  std::optional<WrongElement> unwrittenOperand;
  /// The wrong values go when these strided arguments are laid out contiguously.
  std::vector<BufferId> needContiguous;

  /// Why some of the device code was not analysed; empty when all of it was.
  std::vector<std::string> gaps;
};

}  // namespace cutriage
