// Inline PTX as IR.
#pragma once

#include "cuda/emit.h"
#include "cuda/ptx_syntax.h"

namespace cutriage::cuda {

/// The attribute of a call that stays, which holds the opcode that is not supported.
inline constexpr llvm::StringLiteral kRefusedOpcode = "cuda.refused";

/// Replaces inline PTX, unless it has a statement that is not supported.
void translatePtx(llvm::CallInst &call);

/// What a statement computes from its sources alone: a value for each part of its first operand.
/// Nothing where it is not supported.
Values calculate(llvm::IRBuilderBase &builder, const Statement &statement,
                 llvm::ArrayRef<llvm::Value *> sources);

/// Of one element. A real that is neither a float nor a double is an integer.
llvm::Type *registerType(llvm::IRBuilderBase &builder, PtxType type);

/// The elements of a register, as floats or doubles.
Values toReals(llvm::IRBuilderBase &builder, llvm::Value *value, PtxType type);
/// One element, rounded to nearest.
llvm::Value *fromReal(llvm::IRBuilderBase &builder, llvm::Value *real, PtxType type);

}  // namespace cutriage::cuda
