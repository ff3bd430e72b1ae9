// What a kernel's calls mean. Once it is normalized, each is an `Operation`, or one of LLVM's
// copies and fills of memory.
#pragma once

#include "cuda/collectives.h"
#include "cuda/math.h"
#include "llvm/IR/Instructions.h"

namespace cutriage::cuda {

/// Turns inline PTX, the math library and scoped atomics into plain IR and operations. `fastMath`
/// is nvcc's --use_fast_math. It exploits no undefined behaviour, and keeps each line.
void normalize(llvm::Function &kernel, bool fastMath);

enum class Register { ThreadIndex, BlockIndex, BlockSize, GridSize, Lane };

struct Operation {
  enum class Kind {
    Nothing,        ///< A hint.
    Math,           ///< `name`, which has a `function` unless it is a rare intrinsic of LLVM's own.
    Register,       ///< `which`, along `axis`.
    SharedPointer,  ///< To what its operand, 32 bits, is the address of in the shared window.
    Barrier,        ///< Its operand is a vote, and it gives `function(yeas, voters)`.
    Collective,
    Fence,
    Assert,
    Trap,
    Opaque,       ///< Only its result is not known. `name` says what it is, for a message.
    Unsupported,  ///< It may do anything. It has such a `name` too.
  };
  Kind kind = Kind::Unsupported;
  std::string name;
  std::optional<Register> which;
  unsigned axis = 0;
  MathFunction function = nullptr;
  const Collective *collective = nullptr;
  llvm::SmallVector<llvm::Value *, kMostOperands> operands;
};

Operation operationOf(const llvm::CallInst &call);

}  // namespace cutriage::cuda
