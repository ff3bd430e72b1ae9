// Tensor cores as plain loads and stores, and collectives. Their accesses are then checked as any
// others are.
#pragma once

#include "cuda/emit.h"
#include "cuda/ptx_syntax.h"

namespace cutriage::cuda {

/// `mma.sync`, on the registers of its three matrices. Nothing for a shape or type that is not
/// supported.
Values emitMma(llvm::IRBuilderBase &builder, const Statement &statement,
               llvm::ArrayRef<llvm::Value *> a, llvm::ArrayRef<llvm::Value *> b,
               llvm::ArrayRef<llvm::Value *> c);

/// One warp's part of a `wgmma`. `loadColumns` gives the registers of B for a tile of 8 columns.
Values emitWarpgroupMma(llvm::IRBuilderBase &builder, const Statement &statement,
                        llvm::ArrayRef<llvm::Value *> a,
                        llvm::function_ref<Values(unsigned tile)> loadColumns,
                        llvm::ArrayRef<llvm::Value *> c);

/// `ldmatrix` and `stmatrix`, of up to four matrices of 8 by 8 halves. Each lane names one row.
Values emitMatrixLoad(llvm::IRBuilderBase &builder, llvm::Value *row, unsigned count,
                      bool transposes);
void emitMatrixStore(llvm::IRBuilderBase &builder, llvm::Value *row,
                     llvm::ArrayRef<llvm::Value *> registers, bool transposes);

/// An intrinsic of the WMMA interface, by its name from "wmma" on. It adds no IR where the shape
/// or type is not supported.
std::optional<Values> emitWmma(llvm::IRBuilderBase &builder, llvm::StringRef name,
                               const llvm::CallInst &call);

}  // namespace cutriage::cuda
