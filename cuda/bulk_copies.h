// Hopper's bulk copies, as loops of plain loads and stores that one thread runs. Given an mbarrier,
// what they store stays pending until that has been waited for.
#pragma once

#include "cuda/emit.h"

namespace cutriage::cuda {

void emitBulkCopy(llvm::IRBuilderBase &builder, llvm::Value *to, llvm::Value *from,
                  llvm::Value *bytes, llvm::Value *mbarrier);

struct Box {
  llvm::Value *map;  ///< Points to a `TensorMap`.
  Values corner;
};

/// To shared memory with an mbarrier, and from it without one. What lies outside the tensor is read
/// as zero, and is not written. Returns the bytes of the box.
llvm::Value *emitBoxCopy(llvm::IRBuilderBase &builder, llvm::Value *shared, const Box &box,
                         llvm::Value *mbarrier);

/// Where the byte at a shared address lies when rows of `width` bytes trade their pieces of 16.
/// The pattern starts at the line `firstLine` of 128 bytes.
llvm::Value *emitSwizzle(llvm::IRBuilderBase &builder, llvm::Value *address, llvm::Value *width,
                         llvm::Value *firstLine);

}  // namespace cutriage::cuda
