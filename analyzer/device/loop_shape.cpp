#include "analyzer/device/loop_shape.h"

#include "analyzer/device/prepare.h"
#include "cuda/normalize.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Instructions.h"

namespace cutriage::device {
namespace {

using namespace llvm;

bool isResize(const Instruction &instruction) {
  return isa<SExtInst, ZExtInst, TruncInst>(instruction) &&
         !instruction.getOperand(0)->getType()->isIntegerTy(1) &&
         instruction.getType()->getIntegerBitWidth() >= 32;
}

bool isPhiPlusInvariant(const llvm::Value &value, const PHINode &phi, const llvm::Loop &loop) {
  if (&value == &phi) return true;
  const auto *instruction = dyn_cast<Instruction>(&value);
  if (!instruction || !loop.contains(instruction)) return false;
  const auto from = [&](unsigned operand) {
    return all_of(instruction->operands(),
                  [&](const Use &use) {
                    return use.getOperandNo() == operand || loop.isLoopInvariant(use);
                  }) &&
           isPhiPlusInvariant(*instruction->getOperand(operand), phi, loop);
  };
  if (instruction->getOpcode() == Instruction::Add) return from(0) || from(1);
  return (instruction->getOpcode() == Instruction::Sub || isa<GetElementPtrInst>(instruction) ||
          isResize(*instruction)) &&
         from(0);
}

bool isSameInBlock(const llvm::Value &value, const llvm::Loop &loop,
                   SmallPtrSetImpl<const llvm::Value *> &seen) {
  const auto *instruction = dyn_cast<Instruction>(&value);
  if (!instruction || !seen.insert(instruction).second) return true;
  const bool carried = isa<PHINode>(instruction) && instruction->getParent() == loop.getHeader();
  if (!carried && !isPure(*instruction)) return false;
  if (const auto *call = dyn_cast<CallInst>(instruction)) {
    const auto which = cuda::operationOf(*call).which;
    if (which == cuda::Register::ThreadIndex || which == cuda::Register::Lane) return false;
  }
  return all_of(instruction->operand_values(),
                [&](const llvm::Value *operand) { return isSameInBlock(*operand, loop, seen); });
}

}  // namespace

bool isCounter(const PHINode &phi, const llvm::Loop &loop) {
  return phi.getParent() == loop.getHeader() && phi.getType()->isIntOrPtrTy() &&
         loop.getLoopLatch() &&
         isPhiPlusInvariant(*phi.getIncomingValueForBlock(loop.getLoopLatch()), phi, loop);
}

bool isLinear(const llvm::Value &value, const llvm::Loop &loop) {
  if (loop.isLoopInvariant(&value)) return true;
  const auto &instruction = cast<Instruction>(value);
  const auto linear = [&](const llvm::Value *operand) { return isLinear(*operand, loop); };
  const auto scaled = [&](unsigned operand) {
    return loop.isLoopInvariant(instruction.getOperand(1 - operand)) &&
           linear(instruction.getOperand(operand));
  };
  switch (instruction.getOpcode()) {
    case Instruction::PHI:
      return isCounter(cast<PHINode>(instruction), loop);
    case Instruction::Add:
    case Instruction::Sub:
    case Instruction::GetElementPtr:
      return all_of(instruction.operand_values(), linear);
    case Instruction::Mul:
      return scaled(0) || scaled(1);
    case Instruction::Shl:
      return scaled(0);
    default:
      return isResize(instruction) && linear(instruction.getOperand(0));
  }
}

bool isClosed(const llvm::Value &value, const llvm::Loop &loop,
              SmallPtrSetImpl<const llvm::Value *> &seen) {
  if (loop.isLoopInvariant(&value) || !seen.insert(&value).second) return true;
  const auto &instruction = cast<Instruction>(value);
  const bool carried = isa<PHINode>(instruction) && instruction.getParent() == loop.getHeader();
  return (carried || isPure(instruction)) &&
         all_of(instruction.operand_values(),
                [&](const llvm::Value *operand) { return isClosed(*operand, loop, seen); });
}

bool isUniform(const llvm::Loop &loop) {
  if (loop.getExitingBlock() != loop.getHeader()) return false;
  const auto *branch = dyn_cast<BranchInst>(loop.getHeader()->getTerminator());
  SmallPtrSet<const llvm::Value *, 16> seen;
  return branch && isSameInBlock(*branch->getCondition(), loop, seen);
}

}  // namespace cutriage::device
