#include "cuda/signals.h"

#include "cuda/emit.h"
#include "cuda/normalize.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicsNVPTX.h"

namespace cutriage::cuda {
namespace {

using namespace llvm;

bool isFence(const Instruction &instruction) {
  const auto *call = dyn_cast<CallInst>(&instruction);
  return call && call->getIntrinsicID() != Intrinsic::not_intrinsic &&
         operationOf(*call).kind == Operation::Kind::Fence;
}

bool mayBeFlag(const Instruction &instruction) {
  return isa<AtomicRMWInst, AtomicCmpXchgInst>(instruction) ||
         (isa<LoadInst, StoreInst>(instruction) &&
          (instruction.isVolatile() || instruction.isAtomic()));
}

/// Clang wraps an atomic's result in conversions, whether or not anything takes them.
bool isUsed(const Value &value) {
  return any_of(value.users(), [](const User *user) {
    return !isa<CastInst, ExtractValueInst>(user) || isUsed(*user);
  });
}

/// The instructions of the loop from which the values are computed.
SetVector<Instruction *> sliceOf(const Loop &loop, ArrayRef<Value *> values) {
  SetVector<Instruction *> slice;
  const auto add = [&](Value *value) {
    if (!loop.isLoopInvariant(value)) slice.insert(cast<Instruction>(value));
  };
  for_each(values, add);
  for (size_t next = 0; next < slice.size(); ++next) for_each(slice[next]->operand_values(), add);
  return slice;
}

/// The accesses that the loop repeats unchanged until one lets it end, if it does nothing else.
SmallVector<Instruction *> pollsOf(const Loop &loop) {
  SmallVector<Value *> conditions;
  for (BasicBlock *block : loop.blocks())
    if (const auto *branch = dyn_cast<BranchInst>(block->getTerminator());
        branch && branch->isConditional() && loop.isLoopExiting(block))
      conditions.push_back(branch->getCondition());
  SmallVector<Instruction *> polls;
  for (Instruction *access : sliceOf(loop, conditions))
    if (mayBeFlag(*access) && none_of(sliceOf(loop, {access}), IsaPred<PHINode>))
      polls.push_back(access);
  for (BasicBlock *block : loop.blocks())
    for (Instruction &instruction : *block)
      if (instruction.mayWriteToMemory() && !isFence(instruction) &&
          !is_contained(polls, &instruction))
        return {};
  return polls;
}

bool markPolling(Function &kernel) {
  const DominatorTree dominators(kernel);
  const LoopInfo loops(dominators);
  bool found = false;
  for (const Loop *loop : loops.getLoopsInPreorder()) {
    const SmallVector<Instruction *> polls = pollsOf(*loop);
    if (polls.empty()) continue;
    found = true;
    for (Instruction *poll : polls)
      if (auto *load = dyn_cast<LoadInst>(poll); load && load->getType()->isIntegerTy())
        load->setAtomic(AtomicOrdering::Monotonic);
    SmallVector<BasicBlock *> latches;
    loop->getLoopLatches(latches);
    for (BasicBlock *latch : latches) {
      IRBuilder<> builder(latch->getTerminator());
      emitCall(builder, "pause", builder.getVoidTy(), {});
    }
  }
  return found;
}

bool takesLock(const Instruction *access) {
  const auto *swap = dyn_cast<AtomicCmpXchgInst>(access);
  return swap && isa<Constant>(swap->getCompareOperand()) && isUsed(*swap);
}

void markAccess(Instruction &access, bool hasLock) {
  IRBuilder<> builder(&access);
  const auto *update = dyn_cast<AtomicRMWInst>(&access);
  // Many a lock is released with no fence, and works.
  if (hasLock &&
      (isa<AtomicCmpXchgInst>(access) || (update && update->getOperation() == AtomicRMWInst::Xchg)))
    builder.CreateIntrinsic(Intrinsic::nvvm_membar_gl, {});
  builder.SetInsertPoint(access.getNextNode());
  Value *flag = builder.CreateAddrSpaceCast(access.getOperand(isa<StoreInst>(access) ? 1 : 0),
                                            builder.getPtrTy());
  if (access.isAtomic() && isUsed(access)) {
    Value *seen = isa<AtomicCmpXchgInst>(access) ? builder.CreateExtractValue(&access, 0) : &access;
    emitCall(builder, "observe", builder.getVoidTy(),
             {flag, reinterpret(builder, seen, builder.getInt64Ty())});
  }
  if (!isa<LoadInst>(access)) emitCall(builder, "publish", builder.getVoidTy(), flag);
}

}  // namespace

void markSignals(Function &kernel) {
  SmallVector<Instruction *> accesses;
  for (Instruction &instruction : instructions(kernel))
    if (mayBeFlag(instruction)) accesses.push_back(&instruction);
  if (accesses.empty()) return;
  const bool polls = markPolling(kernel), hasLock = any_of(accesses, takesLock);
  if (!polls && !hasLock && none_of(instructions(kernel), isFence)) return;
  for (Instruction *access : accesses) markAccess(*access, hasLock);
}

}  // namespace cutriage::cuda
