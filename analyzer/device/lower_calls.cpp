// The operations of cuda/normalize.h, and copies of memory.
#include "analyzer/device/lowering.h"
#include "llvm/IR/IntrinsicInst.h"

namespace cutriage::device {

using Action = ThreadEvent::Action;

Lowering::Slots Lowering::lowerUnsupported(const llvm::CallInst &call,
                                           const cuda::Operation &operation) {
  using enum cuda::Operation::Reach;
  if (operation.reach == Control) return unsupported(operation.name), Slots{};
  Targets written{.anything = operation.reach == Orders, .order = operation.reach == Orders};
  if (operation.reach == Writes && operation.namesShared) written = sharedVariables();
  if (operation.reach != Writes || operation.namesShared) return leaveOut(operation.name, written);
  for (const llvm::Value *argument : call.args()) {
    if (argument->getType()->isPointerTy()) addTargets(written, reachedBy(argument).targets);
    // It may be an address.
    written.anything |= argument->getType()->isIntegerTy(64);
  }
  written.anything |= written.empty();
  return leaveOut(operation.name, written);
}

Lowering::Slots Lowering::lowerCall(const llvm::CallInst &call) {
  if (llvm::isa<llvm::MemIntrinsic>(call)) return lowerBytes(call);
  if (call.getCalledOperand()->getName() == kTellFunction) {
    std::vector<Slot> words;
    for (const llvm::Use &word : call.args()) words.push_back(slotOf(word));
    code_.told.push_back(std::move(words));
    return {emit({.code = Opcode::Tell, .number = std::ssize(code_.told) - 1})};
  }
  using Kind = cuda::Operation::Kind;
  const cuda::Operation operation = cuda::operationOf(call);
  const auto operand = [&](size_t place) { return slotOf(operation.operands[place]); };
  switch (operation.kind) {
    case Kind::Register:  // Their slots are in the same order, three for each.
      return {kThreadIndexSlot + 3 * static_cast<Slot>(*operation.which) + operation.axis};
    case Kind::Math:
      return lowerMath(call, operation);
    case Kind::Time:
      return {emit({.code = Opcode::Opaque})};
    case Kind::Opaque:
      return leaveOut(operation.name);
    case Kind::Unsupported:
      return lowerUnsupported(call, operation);
    case Kind::Collective:
      return lowerCollective(call, operation);
    case Kind::Barrier:
      code_.facts.barriers.push_back(siteOf(call, fileName_).kernelPos);
      return lowerWait({.code = Opcode::Barrier,
                        .shift = shiftOf(call.getType()),
                        .a = operand(0),
                        .function = operation.function});
    case Kind::GridBarrier:
    case Kind::ClusterBarrier: {
      const bool isWide = operation.kind == Kind::GridBarrier || code_.cluster.count() > 1;
      code_.meetsOtherBlocks |= isWide;
      return lowerWait({.code = Opcode::Barrier, .mode = isWide});
    }
    case Kind::Mbarrier:
      return lowerMbarrier(operation);
    case Kind::NamedBarrier:
      return lowerWait(
          {.code = Opcode::NamedBarrier, .a = operand(0), .b = operand(1), .c = operand(2)});
    case Kind::Pause:
      return lowerWait({.code = Opcode::Pause});
    case Kind::SharedPointer:
    case Kind::DescribedPointer:
      return {emit({.code = Opcode::SharedPointer, .a = operand(0)})};
    case Kind::PeerPointer:
      if (code_.cluster.count() == 1) return {operand(0)};
      code_.hasPeerPointers = true;
      return {emit({.code = Opcode::PeerPointer,
                    .a = operand(0),
                    .number = noteLeftOut("the shared memory of another block")})};
    case Kind::Space:
      return {emit({.code = Opcode::Space, .a = operand(0)})};
    case Kind::Aligned: {
      Site site = siteOf(call, fileName_);
      site.action = Action::Read;
      return {
          emit({.code = Opcode::Aligned, .site = addSite(site), .a = operand(0), .b = operand(1)})};
    }
    case Kind::Fence:
      code_.handshakes = true;
      return {emit({.code = Opcode::Fence, .a = operand(0)})};
    case Kind::Publish:
      return {emit({.code = Opcode::Publish, .a = operand(0)})};
    case Kind::Observe:
      return {emit({.code = Opcode::Observe, .a = operand(0), .b = operand(1)})};
    case Kind::PendingCopy:
    case Kind::CommitCopies:
    case Kind::AwaitCopies:
      return lowerCopies(operation);
    case Kind::Assert:
    case Kind::Trap:
      emit({.code = Opcode::Trap, .site = here()});
      return {};
    case Kind::Nothing:
      break;
  }
  return {};
}

Lowering::Slots Lowering::lowerMbarrier(const cuda::Operation &operation) {
  const auto &x = operation.operands;
  code_.hasMbarriers = effects_[current_->getParent()].stores.order = true;
  return lowerWait(
      {.code = Opcode::Mbarrier,
       .mode = static_cast<uint8_t>(llvm::cast<llvm::ConstantInt>(x[0])->getZExtValue()),
       .a = slotOf(x[1]),
       .b = slotOf(x[2]),
       .c = slotOf(x[3])});
}

Lowering::Slots Lowering::lowerWait(Op op) {
  code_.waits = effects_[current_->getParent()].waits = true;
  op.site = here();
  if (op.code == Opcode::Barrier)
    for (const auto [source, loop] : llvm::zip(sourceLoops_, code_.loops))
      if (loop.countable && source->contains(current_))
        code_.visitsAround[op.site].push_back(loop.visits);
  return {emit(op)};
}

Lowering::Slots Lowering::lowerCopies(const cuda::Operation &operation) {
  using Kind = cuda::Operation::Kind;
  const auto &x = operation.operands;
  if (operation.kind == Kind::PendingCopy) {
    llvm::Type *word = x[1]->getType();
    const SiteId site = accessSite(x[0], Action::Write, word, 4);
    accessSite(x[0], Action::Write, word, 4);
    code_.sites[site].isPending = true;
    return {emit({.code = Opcode::PendingCopy,
                  .site = site,
                  .a = slotOf(x[0]),
                  .b = slotOf(x[1]),
                  .c = slotOf(x[2])})};
  }
  // Where a commit or a wait may have been passed over, it is not known what has arrived.
  BlockEffects &effects = effects_[current_->getParent()];
  addTargets(effects.stores, sharedVariables());
  effects.writesShared = true;
  return {emit(operation.kind == Kind::CommitCopies
                   ? Op{.code = Opcode::CommitCopies}
                   : Op{.code = Opcode::AwaitCopies, .a = slotOf(x[0])})};
}

Lowering::Slots Lowering::lowerMath(const llvm::CallInst &call, const cuda::Operation &operation) {
  const bool isFused = operation.name == "fma" || operation.name == "fmuladd";
  if ((!operation.function && !isFused) || leavesOf(call.getType()).size() != 1)
    return leaveOut("the function '" + operation.name + "'");
  Slots x;
  for (const llvm::Use &argument : call.args()) x.push_back(slotOf(argument));
  x.resize(3, kZeroSlot);
  // In two steps, as the data-flow graph tells a product from a sum.
  if (isFused) return {emitFunction("fadd", emitFunction("fmul", x[0], x[1]), x[2])};
  return {emitFunction(operation.name, x[0], x[1], x[2])};
}

Lowering::Slots Lowering::lowerCollective(const llvm::CallInst &call,
                                          const cuda::Operation &operation) {
  WarpOperation &warp = code_.warpOperations.emplace_back(WarpOperation{operation.collective});
  for (const llvm::Value *operand : operation.operands) {
    warp.operands.emplace_back(slotOf(operand), shiftOf(operand->getType()));
  }
  for (const Leaf leaf : leavesOf(call.getType()))
    warp.results.emplace_back(newSlot(), shiftOf(leaf.type));
  const auto isReal = [](const llvm::Value *operand) {
    return operand->getType()->isFloatingPointTy();
  };
  lowerWait({.code = Opcode::Warp,
             .mode = llvm::any_of(operation.operands, isReal),
             .a = warp.operands.front().first,
             .number = std::ssize(code_.warpOperations) - 1});
  return Slots(llvm::make_first_range(warp.results));
}

Lowering::Slots Lowering::lowerBytes(const llvm::CallInst &call) {
  const auto &bytes = llvm::cast<llvm::MemIntrinsic>(call);
  const auto *copy = llvm::dyn_cast<llvm::MemTransferInst>(&call);
  const auto *length = llvm::dyn_cast<llvm::ConstantInt>(bytes.getLength());
  const uint64_t to = bytes.getDestAlign().valueOrOne().value();
  const uint64_t from = copy ? copy->getSourceAlign().valueOrOne().value() : to;
  const uint64_t piece =
      llvm::MinAlign(std::min<uint64_t>({to, from, 4}), length ? length->getZExtValue() : 1);
  // Words are moved as reals, so that the data-flow graph follows a float4.
  llvm::Type *type = piece == 4 ? llvm::Type::getFloatTy(call.getContext())
                                : llvm::Type::getIntNTy(call.getContext(), piece * 8);
  const auto sites = [&](const llvm::Value *pointer, Action action, uint64_t alignment) {
    const SiteId first = accessSite(pointer, action, type, alignment);
    accessSite(pointer, action, type, piece);
    return first;
  };
  emit({.code = copy ? Opcode::CopyBytes : Opcode::FillBytes,
        .site = sites(bytes.getRawDest(), Action::Write, to),
        .a = slotOf(bytes.getRawDest()),
        .b = slotOf(call.getArgOperand(1)),
        .c = slotOf(bytes.getLength()),
        .number = copy ? sites(copy->getRawSource(), Action::Read, from) : 0});
  return {};
}

}  // namespace cutriage::device
