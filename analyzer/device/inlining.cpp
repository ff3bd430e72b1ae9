#include "analyzer/device/inlining.h"

#include "cuda/normalize.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/InstrTypes.h"
#include "llvm/Transforms/Utils/Cloning.h"

namespace cutriage::device {

bool inlineCalls(llvm::Function &function, unsigned mostInstructions) {
  constexpr unsigned kMaxDepth = 40;
  bool changed = false;
  unsigned size = function.getInstructionCount();
  for (unsigned depth = 0; depth < kMaxDepth; ++depth) {
    llvm::SmallVector<llvm::CallBase *> calls;
    for (llvm::Instruction &instruction : instructions(function)) {
      auto *call = llvm::dyn_cast<llvm::CallBase>(&instruction);
      const llvm::Function *callee = call ? call->getCalledFunction() : nullptr;
      if (callee && callee != &function && !callee->isDeclaration()) calls.push_back(call);
    }
    if (calls.empty()) break;
    for (llvm::CallBase *call : calls) {
      if (cuda::replaceUninlined(*call)) continue;
      size += call->getCalledFunction()->getInstructionCount();
      if (size > mostInstructions) return false;
      llvm::InlineFunctionInfo info;
      changed |= InlineFunction(*call, info, false, nullptr, /*InsertLifetime=*/false).isSuccess();
    }
  }
  return changed;
}

}  // namespace cutriage::device
