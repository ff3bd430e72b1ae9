#include "emulator/device/loops.h"

#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

namespace cutriage::emulated {
namespace {

using namespace llvm;

/// The variables that alone decide when the loop ends; nothing where memory or a branch has a say.
std::optional<SmallVector<PHINode *>> counters(const Loop &loop, const DominatorTree &dominators) {
  SmallVector<BasicBlock *> exiting;
  loop.getExitingBlocks(exiting);
  SetVector<Value *> slice;
  for (BasicBlock *block : exiting) {
    if (!dominators.dominates(block, loop.getLoopLatch())) return std::nullopt;
    slice.insert(block->getTerminator()->getOperand(0));
  }
  SmallVector<PHINode *> found;
  for (size_t next = 0; next < slice.size(); ++next) {
    auto *instruction = dyn_cast<Instruction>(slice[next]);
    if (!instruction || !loop.contains(instruction)) continue;
    auto *phi = dyn_cast<PHINode>(instruction);
    if (instruction->mayReadOrWriteMemory() ||
        (phi && (phi->getParent() != loop.getHeader() || !phi->getType()->isIntOrPtrTy())))
      return std::nullopt;
    if (phi) found.push_back(phi);
    slice.insert_range(instruction->operand_values());
  }
  return found;
}

}  // namespace

std::vector<BasicBlock *> blocksInOrder(Function &function) {
  const DominatorTree dominators(function);
  const LoopInfo loops(dominators);
  const ReversePostOrderTraversal<Function *> traversal(&function);
  std::vector<BasicBlock *> blocks(traversal.begin(), traversal.end());
  DenseMap<const BasicBlock *, std::vector<size_t>> keys;
  for (const auto &[place, block] : enumerate(blocks)) {
    const Loop *loop = loops.getLoopFor(block);
    if (loop && loop->getHeader() == block) loop = loop->getParentLoop();
    std::vector<size_t> key = loop ? keys.lookup(loop->getHeader()) : std::vector<size_t>();
    key.push_back(place);
    keys[block] = std::move(key);
  }
  llvm::sort(blocks, [&](BasicBlock *a, BasicBlock *b) { return keys.at(a) < keys.at(b); });
  return blocks;
}

void markEndlessLoops(Function &function) {
  const DominatorTree dominators(function);
  const LoopInfo loops(dominators);
  std::vector<std::pair<Instruction *, Value *>> marks;
  for (const Loop *loop : loops.getLoopsInPreorder()) {
    BasicBlock *latch = loop->getLoopLatch();
    auto *branch = latch ? dyn_cast<BranchInst>(latch->getTerminator()) : nullptr;
    const auto state = branch ? counters(*loop, dominators) : std::nullopt;
    if (!state) continue;
    IRBuilder<> builder(branch);
    Value *repeats = branch->isConditional() ? branch->getCondition() : builder.getTrue();
    if (branch->getSuccessor(0) != loop->getHeader()) repeats = builder.CreateNot(repeats);
    for (PHINode *phi : *state)
      repeats = builder.CreateAnd(builder.CreateICmpEQ(phi, phi->getIncomingValueForBlock(latch)),
                                  repeats);
    marks.emplace_back(branch, repeats);
  }
  for (const auto &[branch, repeats] : marks) {
    IRBuilder<> builder(SplitBlockAndInsertIfThen(repeats, branch->getIterator(), false));
    builder.CreateCall(
        function.getParent()->getOrInsertFunction(kEndlessMark, builder.getVoidTy()));
  }
}

}  // namespace cutriage::emulated
