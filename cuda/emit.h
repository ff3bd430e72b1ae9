// The IR that the math library and inline PTX are made into.
#pragma once

#include "llvm/IR/IRBuilder.h"

namespace cutriage::cuda {

/// How the names of the functions begin that `normalize` declares.
inline constexpr llvm::StringLiteral kOwnPrefix = "cuda.";

/// A call of one of those functions, which depend only on their arguments.
llvm::Value *emitPure(llvm::IRBuilderBase &builder, const llvm::Twine &name, llvm::Type *type,
                      llvm::ArrayRef<llvm::Value *> arguments);

/// By a name of `findFunction`. Null where there is no such function.
llvm::Value *emitMath(llvm::IRBuilderBase &builder, llvm::StringRef name, llvm::Type *type,
                      llvm::ArrayRef<llvm::Value *> arguments);

/// Between an integer and a real, or two reals. An integer saturates.
llvm::Value *emitConversion(llvm::IRBuilderBase &builder, llvm::Value *value, llvm::Type *type,
                            bool isUnsigned);

/// The low bits of the value, with zeros above them, as any type that fits a register.
llvm::Value *reinterpret(llvm::IRBuilderBase &builder, llvm::Value *value, llvm::Type *type);

/// Replaces inline PTX, unless it has an instruction that is not supported.
void translatePtx(llvm::CallInst &call);

}  // namespace cutriage::cuda
