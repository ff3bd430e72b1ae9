// The IR that the math library, inline PTX and tensor cores are made into.
#pragma once

#include "cuda/memory_space.h"
#include "llvm/IR/IRBuilder.h"

namespace cutriage::cuda {

/// How the names of the functions begin that `normalize` declares.
inline constexpr llvm::StringLiteral kOwnPrefix = "cuda.";

using Values = llvm::SmallVector<llvm::Value *, 4>;

/// A call of one of those functions. One name always has the same types.
llvm::CallInst *emitCall(llvm::IRBuilderBase &builder, const llvm::Twine &name, llvm::Type *type,
                         llvm::ArrayRef<llvm::Value *> arguments);

/// The same, where it depends only on its arguments.
llvm::Value *emitPure(llvm::IRBuilderBase &builder, const llvm::Twine &name, llvm::Type *type,
                      llvm::ArrayRef<llvm::Value *> arguments);

/// By a name of `findCollective`, with the arguments in the order of its intrinsic.
Values emitCollective(llvm::IRBuilderBase &builder, const llvm::Twine &name,
                      llvm::ArrayRef<llvm::Type *> results,
                      llvm::ArrayRef<llvm::Value *> arguments);

/// By a name of `findFunction`. Null where there is no such function.
llvm::Value *emitMath(llvm::IRBuilderBase &builder, llvm::StringRef name, llvm::Type *type,
                      llvm::ArrayRef<llvm::Value *> arguments);

/// Between an integer and a real, or two reals. An integer saturates.
llvm::Value *emitConversion(llvm::IRBuilderBase &builder, llvm::Value *value, llvm::Type *type,
                            bool isUnsigned);

/// Runs `body` only where the condition holds. Elsewhere its values are zero.
Values emitGuarded(llvm::IRBuilderBase &builder, llvm::Value *condition,
                   llvm::function_ref<Values()> body);

/// Runs `body` for each number below `count`, which has 64 bits.
void emitLoop(llvm::IRBuilderBase &builder, llvm::Value *count,
              llvm::function_ref<void(llvm::Value *)> body);

/// For an address of PTX, which in the shared window has 32 bits.
llvm::Value *emitPointer(llvm::IRBuilderBase &builder, llvm::Value *address, bool isShared);

/// To the same place in the shared memory of the block that has `rank` in the cluster.
llvm::Value *emitPeerPointer(llvm::IRBuilderBase &builder, llvm::Value *pointer, llvm::Value *rank);

/// Either half of a cluster's barrier. All of it is done at the wait.
void emitClusterBarrier(llvm::IRBuilderBase &builder, bool waits);

/// Global, shared or local, where the variables that the pointer stems from tell.
std::optional<MemorySpace> knownSpaceOf(const llvm::Value *pointer);
/// Whether it leads to "shared", "global" or "local" memory. Null for any other word.
llvm::Value *emitSpaceTest(llvm::IRBuilderBase &builder, llvm::StringRef space,
                           llvm::Value *pointer);

/// For an instruction that needs more alignment than the accesses that it is made into.
void emitAlignmentCheck(llvm::IRBuilderBase &builder, llvm::Value *pointer, unsigned alignment);

/// Such as "tid.x" or "lanemask_lt". Null for one that is not modelled.
llvm::Value *emitRegister(llvm::IRBuilderBase &builder, llvm::StringRef name);
bool isTimer(llvm::StringRef name);

/// Copies the first `filled` of 4, 8 or 16 bytes, makes the others zero, and leaves all pending.
void emitAsyncCopy(llvm::IRBuilderBase &builder, llvm::Value *to, llvm::Value *from, unsigned bytes,
                   llvm::Value *filled);

/// For what was just stored. `mbarrier` is null for a copy of the thread's groups.
void emitPendingCopy(llvm::IRBuilderBase &builder, llvm::Value *to, unsigned bytes,
                     llvm::Value *mbarrier);

/// The low bits of the value, with zeros above them, as any type that fits a register.
llvm::Value *reinterpret(llvm::IRBuilderBase &builder, llvm::Value *value, llvm::Type *type);

/// An integer with `bits` for each part, the first lowest. A single part stays as it is.
llvm::Value *pack(llvm::IRBuilderBase &builder, llvm::ArrayRef<llvm::Value *> parts, unsigned bits);
Values unpack(llvm::IRBuilderBase &builder, llvm::Value *value, unsigned count, unsigned bits);

/// Gives the call's users its results, one for each member of its type, and erases it.
void replaceCall(llvm::IRBuilderBase &builder, llvm::CallInst &call,
                 llvm::ArrayRef<llvm::Value *> results);

}  // namespace cutriage::cuda
