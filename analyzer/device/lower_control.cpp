// Blocks, branches and loops.
#include "analyzer/device/identities.h"
#include "analyzer/device/loop_shape.h"
#include "analyzer/device/lowering.h"
#include "llvm/IR/InstIterator.h"

namespace cutriage::device {

using llvm::BasicBlock;

namespace {

const llvm::ICmpInst *linearTest(const BasicBlock &block, const llvm::Loop &loop) {
  const auto *branch = llvm::dyn_cast<llvm::BranchInst>(block.getTerminator());
  const auto *test = branch ? llvm::dyn_cast<llvm::ICmpInst>(branch->getCondition()) : nullptr;
  return test && isLinear(*test->getOperand(0), loop) && isLinear(*test->getOperand(1), loop)
             ? test
             : nullptr;
}

/// A `break` that holds in an iteration which was passed over must still hold in the last one, and
/// must not tell in which iteration it came.
bool sideExitsPersist(const llvm::Loop &loop, const llvm::DominatorTree &dominators) {
  llvm::SmallVector<llvm::Loop::Edge> exits;
  loop.getExitEdges(exits);
  return llvm::all_of(exits, [&](const llvm::Loop::Edge &exit) {
    if (exit.first == loop.getHeader()) return true;
    const llvm::ICmpInst *test = linearTest(*exit.first, loop);
    return test && test->isRelational() && dominators.dominates(exit.first, loop.getLoopLatch()) &&
           llvm::all_of(exit.second->phis(), [](const llvm::PHINode &phi) {
             return phi.getType()->isFloatingPointTy();
           });
  });
}

/// A reverse post-order in which a loop's body comes before what follows the loop, so that of two
/// lanes the one with the lower program counter is behind.
std::vector<const BasicBlock *> programOrder(const llvm::Function &kernel,
                                             const llvm::LoopInfo &loops) {
  std::vector<const BasicBlock *> order, path = {&kernel.getEntryBlock()};
  llvm::SmallPtrSet<const BasicBlock *, 32> seen = {path.back()};
  while (!path.empty()) {
    const BasicBlock *next = nullptr;
    for (const BasicBlock *successor : llvm::successors(path.back())) {
      const llvm::Loop *loop = loops.getLoopFor(path.back());
      const bool nextLeaves = next && loop && !loop->contains(next);
      if (!seen.contains(successor) && !nextLeaves) next = successor;
    }
    if (next) {
      seen.insert(next);
      path.push_back(next);
    } else {
      order.push_back(path.back());
      path.pop_back();
    }
  }
  std::ranges::reverse(order);
  return order;
}

bool readsDescriptor(const llvm::Instruction &instruction) {
  const auto *call = llvm::dyn_cast<llvm::CallInst>(&instruction);
  return call && call->getType()->isPointerTy() &&
         cuda::operationOf(*call).kind == cuda::Operation::Kind::DescribedPointer;
}

}  // namespace

Lowering::Lowering(llvm::Function &kernel, llvm::StringRef fileName)
    : kernel_(kernel),
      fileName_(fileName),
      layout_(kernel.getDataLayout()),
      dominators_(kernel),
      postDominators_(kernel),
      loops_(dominators_) {}

KernelCode Lowering::run() && {
  code_.registers.resize(kFirstFreeSlot);
  code_.sites.emplace_back();
  code_.cluster = cuda::declaredClusterOf(kernel_);
  code_.hasDescriptors = llvm::any_of(llvm::instructions(kernel_), readsDescriptor);
  findCheckedArithmetic();
  for (const llvm::Argument &argument : kernel_.args()) {
    llvm::Type *type = argument.hasByValAttr() ? argument.getParamByValType() : argument.getType();
    code_.parameters.push_back({slotOf(&argument),
                                static_cast<unsigned>(layout_.getTypeAllocSize(type)),
                                argument.hasByValAttr(), type->isIntegerTy(1)});
  }

  const std::vector<const BasicBlock *> order = programOrder(kernel_, loops_);
  for (size_t i = 0; i < order.size(); ++i) {
    starts_[order[i]] = code_.ops.size();
    for (const llvm::Instruction &instruction : *order[i]) {
      current_ = &instruction;
      if (llvm::isa<llvm::PHINode>(instruction) || instruction.isTerminator()) continue;
      Slots result = lower(instruction);
      if (!result.empty()) slots_[&instruction] = std::move(result);
    }
    lowerTerminator(*order[i], i + 1 < order.size() ? order[i + 1] : nullptr);
  }

  for (const auto &[at, target] : jumps_) code_.ops[at].b = starts_[target];
  for (Op &op : code_.ops) {
    if (op.code != Opcode::Branch) continue;
    for (Slot *side : {&op.b, &op.c}) {
      const Op &first = code_.ops[*side];
      if (first.code == Opcode::Jump && first.b > *side) *side = first.b;
    }
  }
  for (const BasicBlock *block : branches_) code_.regions.push_back(regionOf(*block));
  for (auto [source, loop] : llvm::zip(sourceLoops_, code_.loops)) describeEffects(*source, loop);
  code_.facts.identities = findIdentities(loops_, fileName_);
  return std::move(code_);
}

Slot Lowering::visitsOf(const llvm::Loop &loop) {
  const auto [at, added] = visits_.try_emplace(&loop);
  if (added) at->second = newSlot();
  return at->second;
}

void Lowering::lowerEdge(const BasicBlock &from, const BasicBlock &to) {
  Slots sources, targets;
  const llvm::Instruction *terminator = current_;
  for (const llvm::PHINode &phi : to.phis()) {
    // An undefined first value is reported where the variable is used.
    const auto user = llvm::find_if(
        phi.users(), [](const llvm::User *use) { return !llvm::isa<llvm::PHINode>(use); });
    current_ = user == phi.user_end() ? terminator : llvm::cast<llvm::Instruction>(*user);
    sources.append(slotsOf(phi.getIncomingValueForBlock(&from)));
    targets.append(slotsOf(&phi));
  }
  current_ = terminator;
  // The copies happen at once: one must not read what an earlier one wrote.
  for (auto [i, source] : llvm::enumerate(sources)) {
    if (llvm::is_contained(llvm::ArrayRef(targets).take_front(i), source)) {
      source = emit({.code = Opcode::Move, .a = source});
    }
  }
  for (const auto [source, target] : llvm::zip(sources, targets)) {
    emit({.code = Opcode::Move, .to = target, .a = source});
  }
  const llvm::Loop *loop = loops_.getLoopFor(&to);
  if (loop && !loop->contains(&from)) emit({.code = Opcode::Move, .to = visitsOf(*loop)});
  jumps_.emplace_back(code_.ops.size(), &to);
  code_.ops.push_back({.code = Opcode::Jump});
}

void Lowering::lowerTerminator(const BasicBlock &block, const BasicBlock *next) {
  const auto *branch = llvm::dyn_cast<llvm::BranchInst>(block.getTerminator());
  if (!branch) {
    code_.ops.push_back({.code = Opcode::Exit});
    return;
  }
  if (branch->isUnconditional()) {
    const bool fallsThrough =
        branch->getSuccessor(0) == next && next->getSinglePredecessor() && next->phis().empty();
    if (!fallsThrough) lowerEdge(block, *branch->getSuccessor(0));
    return;
  }
  const llvm::Loop *loop = loops_.getLoopFor(&block);
  if (loop && loop->getHeader() == &block && loop->isLoopExiting(&block) && loop->getLoopLatch()) {
    lowerLoopHead(*loop, *branch);
  }
  const Slot condition = slotOf(branch->getCondition());
  const size_t at = code_.ops.size();
  code_.ops.push_back(
      {.code = Opcode::Branch, .a = condition, .number = static_cast<int64_t>(branches_.size())});
  branches_.push_back(&block);
  code_.ops[at].b = code_.ops.size();
  lowerEdge(block, *branch->getSuccessor(0));
  code_.ops[at].c = code_.ops.size();
  lowerEdge(block, *branch->getSuccessor(1));
}

void Lowering::lowerLoopHead(const llvm::Loop &source, const llvm::BranchInst &branch) {
  const BasicBlock &header = *source.getHeader();
  Loop loop{.start = starts_[&header],
            .site = here(),
            .visits = visitsOf(source),
            .condition = slotOf(branch.getCondition()),
            .staysOn = source.contains(branch.getSuccessor(0))};
  llvm::SmallPtrSet<const llvm::Value *, 16> deciding;
  loop.closed = source.getExitingBlock() && isClosed(*branch.getCondition(), source, deciding);
  for (const llvm::PHINode &phi : header.phis()) {
    for (const Slot slot : slotsOf(&phi)) {
      loop.carried.push_back({slot, newSlot(), shiftOf(phi.getType()), isCounter(phi, source),
                              deciding.contains(&phi)});
    }
  }
  if (isUniform(source)) code_.facts.uniformLoops.push_back(code_.sites[loop.site].pos);

  const llvm::ICmpInst *test = linearTest(header, source);
  const BlockEffects &effects = effects_[&header];
  if (test && effects.stores.empty() && !effects.waits && sideExitsPersist(source, dominators_)) {
    auto predicate = loop.staysOn ? test->getPredicate() : test->getInversePredicate();
    loop.left = slotOf(test->getOperand(0));
    loop.right = slotOf(test->getOperand(1));
    if (llvm::ICmpInst::isGT(predicate) || llvm::ICmpInst::isGE(predicate)) {
      std::swap(loop.left, loop.right);
    }
    loop.countable = predicate != llvm::CmpInst::ICMP_EQ;
    loop.isUnsigned = test->isUnsigned();
    loop.staysWhile = test->isEquality()                            ? Loop::StaysWhile::Unequal
                      : llvm::CmpInst::isStrictPredicate(predicate) ? Loop::StaysWhile::Less
                                                                    : Loop::StaysWhile::LessOrEqual;
    loop.history = newSlot();
    newSlot();
    newSlot();
  }
  code_.ops.push_back({.code = Opcode::LoopHead,
                       .a = loop.visits,
                       .number = static_cast<int64_t>(code_.loops.size())});
  code_.loops.push_back(std::move(loop));
  sourceLoops_.push_back(&source);
}

void Lowering::describeEffects(const llvm::Loop &source, Loop &loop) {
  Targets loads;
  bool waits = false, staging = false, stores = false, storesElsewhere = false;
  for (const auto &[block, effects] : effects_) {
    if (!source.contains(block)) {
      storesElsewhere |= effects.globalStores > 0;
      continue;
    }
    addTargets(loop.stores, effects.stores);
    addTargets(loads, effects.loads);
    loop.readsScratch |= effects.readsScratch;
    waits |= effects.waits;
    staging |= effects.writesShared;
    stores |= effects.globalStores > 0 || effects.stores.anything;
  }
  // The order of a hash map must not decide the order of anything later.
  llvm::sort(loop.stores.bases);
  loop.effect = waits     ? Loop::Effect::Synchronizes
                : staging ? Loop::Effect::Staging
                : stores  ? Loop::Effect::Stores
                          : Loop::Effect::Private;
  const auto isRead = [&](Slot base) {
    return llvm::is_contained(loads.bases, base) &&
           llvm::is_contained(llvm::map_range(code_.parameters, [](auto p) { return p.slot; }),
                              base);
  };
  loop.overwrites = storesElsewhere || loads.anything || llvm::any_of(loop.stores.bases, isRead);
}

Region Lowering::regionOf(const BasicBlock &block) {
  Region region;
  const llvm::DomTreeNode *node = postDominators_.getNode(&block);
  const BasicBlock *join = node && node->getIDom() ? node->getIDom()->getBlock() : nullptr;
  if (join) region.join = starts_[join];
  llvm::SmallPtrSet<const BasicBlock *, 16> seen;
  llvm::SmallVector<const BasicBlock *> pending(llvm::successors(&block));
  while (!pending.empty()) {
    const BasicBlock *inside = pending.pop_back_val();
    if (inside == join || !seen.insert(inside).second) continue;
    addTargets(region.stores, effects_[inside].stores);
    region.waits |= effects_[inside].waits;
    llvm::append_range(pending, llvm::successors(inside));
  }
  if (const llvm::Loop *loop = loops_.getLoopFor(&block); loop && loop->isLoopExiting(&block)) {
    region.leavesLoopOn = !loop->contains(block.getTerminator()->getSuccessor(0));
  }
  return region;
}

}  // namespace cutriage::device
