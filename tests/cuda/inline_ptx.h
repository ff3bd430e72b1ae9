// Inline PTX in a function of its own, for the test and the fuzzer.
#pragma once

#include "cuda/normalize.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"

namespace cutriage {

/// `$0` is a float that is returned. `$1` to `$4` are a float, an int, a short and a pointer.
inline llvm::Function &normalizedPtx(llvm::Module &module, llvm::StringRef text) {
  llvm::IRBuilder<> builder(module.getContext());
  auto *type = llvm::FunctionType::get(
      builder.getFloatTy(),
      {builder.getFloatTy(), builder.getInt32Ty(), builder.getInt16Ty(), builder.getPtrTy()},
      false);
  auto *function = llvm::Function::Create(type, llvm::Function::ExternalLinkage, "", module);
  builder.SetInsertPoint(llvm::BasicBlock::Create(module.getContext(), "", function));
  const llvm::SmallVector<llvm::Value *> arguments(llvm::make_pointer_range(function->args()));
  builder.CreateRet(
      builder.CreateCall(llvm::InlineAsm::get(type, text, "=f,f,r,h,l", true), arguments));
  cuda::normalize(*function, /*fastMath=*/false);
  return *function;
}

/// Null where it was translated.
inline const llvm::CallInst *ptxLeftIn(const llvm::Function &function) {
  for (const llvm::Instruction &instruction : llvm::instructions(function))
    if (const auto *call = llvm::dyn_cast<llvm::CallInst>(&instruction);
        call && call->isInlineAsm())
      return call;
  return nullptr;
}

}  // namespace cutriage
