// What a kernel's calls mean. Once it is normalized, each is an `Operation`, or one of LLVM's
// copies and fills of memory.
#pragma once

#include "cuda/collectives.h"
#include "cuda/gpus.h"
#include "cuda/math.h"
#include "llvm/IR/Instructions.h"

namespace cutriage::cuda {

/// Turns inline PTX, tensor cores, the math library and scoped atomics into plain IR and
/// operations. `fastMath` is nvcc's --use_fast_math. It exploits no undefined behaviour, and keeps
/// each line.
void normalize(llvm::Function &kernel, bool fastMath);

/// For a call that is about to be inlined. Replaces it if its body is not to be followed.
bool replaceUninlined(llvm::CallBase &call);

/// Whether an atomic is atomic only among the threads of a block.
bool isForOneBlock(const llvm::Instruction &atomic);

/// What `__cluster_dims__` gives, or one block.
Dim3 declaredClusterOf(const llvm::Function &kernel);

enum class Register { ThreadIndex, BlockIndex, BlockSize, GridSize, ClusterSize, Lane };

struct Operation {
  enum class Kind {
    Nothing,        ///< A hint.
    Math,           ///< `name`, which has a `function` unless it is a rare intrinsic of LLVM's own.
    Register,       ///< `which`, along `axis`.
    SharedPointer,  ///< To what its operand, 32 bits, is the address of in the shared window.
    DescribedPointer,  ///< The same for the 18 bits that a descriptor of `wgmma` keeps of it.
    PeerPointer,  ///< To the same place as its first operand, in the cluster's block of that rank.
    Space,        ///< The `MemorySpace` of a pointer, with all shared memory as `Shared`.
    Aligned,      ///< Faults unless a pointer is a multiple of so many bytes.
    Barrier,      ///< Its operand is a vote, and it gives `function(yeas, voters)`.
    GridBarrier,
    ClusterBarrier,
    NamedBarrier,  ///< Its operands are its number, its count of threads, and whether to wait.
    Collective,
    Fence,         ///< Its operand says whether it is for the block only.
    Publish,       ///< Follows a write to the flag that its operand points to. See cuda/order.h.
    Observe,       ///< Follows a read of one. The second operand is what was read.
    Pause,         ///< The thread polls, so others must get a turn.
    PendingCopy,   ///< What was just stored at a pointer, so many bytes, has not arrived yet.
                   ///< The last operand is its mbarrier, or null.
    CommitCopies,  ///< See cuda/copies.h.
    AwaitCopies,   ///< Its operand is how many groups may stay pending.
    /// An `MbarrierAction`, the mbarrier, the amount, and what was loaded from the mbarrier. It
    /// gives the number of the phase, or whether a wait has succeeded.
    Mbarrier,
    Assert,
    Trap,
    Opaque,       ///< Only its result is not known. `name` says what it is, for a message.
    Unsupported,  ///< It may do more, as far as its `reach`. It has such a `name` too.
    Time,         ///< Any value is right. It has such a `name` too.
  };
  /// Each includes the ones before it.
  enum class Reach {
    Reads,
    Writes,   ///< Where its arguments point, or in shared memory if it `namesShared` alone.
    Orders,   ///< It may write anything, and order any accesses.
    Control,  ///< The thread may not come back.
  };
  Kind kind = Kind::Unsupported;
  std::string name;
  std::optional<Register> which;
  unsigned axis = 0;
  MathFunction function = nullptr;
  const Collective *collective = nullptr;
  llvm::SmallVector<llvm::Value *, 4> operands;
  Reach reach = Reach::Orders;
  bool namesShared = false;
};

Operation operationOf(const llvm::CallInst &call);

}  // namespace cutriage::cuda
