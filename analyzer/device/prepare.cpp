#include "analyzer/device/prepare.h"

#include "analyzer/device/inlining.h"
#include "cuda/normalize.h"
#include "cuda/pointers.h"
#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/AssumptionCache.h"
#include "llvm/Analysis/LazyValueInfo.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/Analysis/TargetTransformInfo.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/PassInstrumentation.h"
#include "llvm/IR/ReplaceConstant.h"
#include "llvm/Transforms/Scalar/SROA.h"
#include "llvm/Transforms/Utils/Local.h"
#include "llvm/Transforms/Utils/LoopSimplify.h"
#include "llvm/Transforms/Utils/LoopUtils.h"
#include "llvm/Transforms/Utils/LowerSwitch.h"

namespace cutriage::device {
namespace {

using namespace llvm;

// Recursion and template explosions stop here; a call that is left is reported when it is reached.
constexpr unsigned kMaxInstructions = 200'000;

template <typename Pass>
void runPass(llvm::Function &kernel, Pass pass) {
  FunctionAnalysisManager analyses;
  analyses.registerPass([] { return PassInstrumentationAnalysis(); });
  analyses.registerPass([] { return DominatorTreeAnalysis(); });
  analyses.registerPass([] { return AssumptionAnalysis(); });
  analyses.registerPass([] { return TargetIRAnalysis(); });
  analyses.registerPass([] { return TargetLibraryAnalysis(); });
  analyses.registerPass([] { return LazyValueAnalysis(); });
  pass.run(kernel, analyses);
}

/// nvcc drops a load that nothing uses, so it cannot fault.
void removeDeadCode(llvm::Function &kernel) {
  SmallVector<WeakTrackingVH> dead;
  for (Instruction &instruction : instructions(kernel)) {
    if (isInstructionTriviallyDead(&instruction)) dead.emplace_back(&instruction);
  }
  RecursivelyDeleteTriviallyDeadInstructionsPermissive(dead);
}

/// Safe for every pure instruction, since the machine reports an overflow only where it is used.
void hoistInvariants(llvm::Function &kernel, const LoopInfo &loops) {
  for (BasicBlock *block : ReversePostOrderTraversal<llvm::Function *>(&kernel)) {
    for (Instruction &instruction : make_early_inc_range(*block)) {
      const llvm::Loop *loop = loops.getLoopFor(block);
      if (!loop || !isPure(instruction)) continue;
      for (; loop && loop->getLoopPreheader() && loop->hasLoopInvariantOperands(&instruction);
           loop = loop->getParentLoop()) {
        instruction.moveBefore(loop->getLoopPreheader()->getTerminator()->getIterator());
      }
    }
  }
}

/// The machine knows a variable's address only as a pointer. Integers made from one are computed.
void expandAddressArithmetic(llvm::Function &kernel) {
  SetVector<Constant *> numbers;
  SmallVector<llvm::Value *> pending;
  for (Instruction &instruction : instructions(kernel))
    append_range(pending, instruction.operand_values());
  while (!pending.empty()) {
    auto *expression = dyn_cast<ConstantExpr>(pending.pop_back_val());
    if (!expression) continue;
    if (expression->getOpcode() == Instruction::PtrToInt) numbers.insert(expression);
    append_range(pending, expression->operand_values());
  }
  convertUsersOfConstantsToInstructions(numbers.getArrayRef(), &kernel,
                                        /*RemoveDeadConstants=*/false,
                                        /*IncludeSelf=*/true);
}

bool isOnlyRead(const llvm::Value &pointer) {
  return all_of(pointer.users(), [&](const User *user) {
    if (isa<GetElementPtrInst, AddrSpaceCastInst>(user)) return isOnlyRead(*user);
    const auto *copy = dyn_cast<MemCpyInst>(user);
    return isa<LoadInst>(user) || (copy && copy->getRawDest() != &pointer);
  });
}

}  // namespace

bool isPure(const Instruction &instruction) {
  if (!instruction.getType()->isIntOrPtrTy()) return false;
  if (isa<BinaryOperator, CastInst, GetElementPtrInst, ICmpInst, SelectInst, MinMaxIntrinsic>(
          instruction)) {
    return true;
  }
  if (const auto *load = dyn_cast<LoadInst>(&instruction)) {
    const auto *parameter =
        dyn_cast<Argument>(load->getPointerOperand()->stripInBoundsConstantOffsets());
    return parameter && parameter->hasByValAttr() && isOnlyRead(*parameter);
  }
  const auto *call = dyn_cast<IntrinsicInst>(&instruction);
  return call && cuda::operationOf(*call).which;
}

void prepareKernel(llvm::Function &kernel) {
  // A call through a pointer becomes a direct one once the pointer is in a register.
  inlineCalls(kernel, kMaxInstructions);
  runPass(kernel, SROAPass(SROAOptions::PreserveCFG));
  if (inlineCalls(kernel, kMaxInstructions)) runPass(kernel, SROAPass(SROAOptions::PreserveCFG));
  if (cuda::resolveIndirectCalls(kernel) && inlineCalls(kernel, kMaxInstructions))
    runPass(kernel, SROAPass(SROAOptions::PreserveCFG));
  for (BasicBlock &block : kernel) ConstantFoldTerminator(&block);
  removeUnreachableBlocks(kernel);
  runPass(kernel, LowerSwitchPass());
  expandAddressArithmetic(kernel);
  cuda::normalize(kernel, /*fastMath=*/false);
  expandAddressArithmetic(kernel);
  removeDeadCode(kernel);

  DominatorTree dominators(kernel);
  LoopInfo loops(dominators);
  for (llvm::Loop *loop : SmallVector<llvm::Loop *>(loops.begin(), loops.end())) {
    simplifyLoop(loop, &dominators, &loops, nullptr, nullptr, nullptr, /*PreserveLCSSA=*/false);
  }
  hoistInvariants(kernel, loops);
  for (llvm::Loop *loop : loops) formLCSSARecursively(*loop, dominators, &loops, nullptr);
}

}  // namespace cutriage::device
