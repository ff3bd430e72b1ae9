// The operations of cuda/normalize.h, and copies of memory.
#include "analyzer/device/lowering.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Support/NVPTXAddrSpace.h"

namespace cutriage::device {

using Action = ThreadEvent::Action;

/// The machine's addresses do not fit 32 bits, so it needs the pointer that one was made from.
static const llvm::Value *sharedPointerBehind(const llvm::Value *address) {
  const unsigned opcode = llvm::Operator::getOpcode(address);
  if (opcode == llvm::Instruction::Trunc || opcode == llvm::Instruction::PtrToInt) {
    return sharedPointerBehind(llvm::cast<llvm::User>(address)->getOperand(0));
  }
  const auto *type = llvm::dyn_cast<llvm::PointerType>(address->getType());
  return type && type->getAddressSpace() == llvm::NVPTXAS::ADDRESS_SPACE_SHARED ? address : nullptr;
}

Lowering::Slots Lowering::opaque(const llvm::CallInst &call) {
  Slot joined = emit({.code = Opcode::Opaque});
  for (const llvm::Use &argument : call.args()) {
    for (const Slot slot : slotsOf(argument)) {
      joined = emit({.code = Opcode::Opaque, .a = joined, .b = slot});
    }
  }
  return Slots(leavesOf(call.getType()).size(), joined);
}

Lowering::Slots Lowering::lowerCall(const llvm::CallInst &call) {
  if (llvm::isa<llvm::MemIntrinsic>(call)) return lowerBytes(call);
  using Kind = cuda::Operation::Kind;
  const cuda::Operation operation = cuda::operationOf(call);
  switch (operation.kind) {
    case Kind::Register:  // Their slots are in the same order, three for each.
      return {kThreadIndexSlot + 3 * static_cast<Slot>(*operation.which) + operation.axis};
    case Kind::Math:
      return lowerMath(call, operation);
    case Kind::Opaque:
      return opaque(call);
    case Kind::Collective:
      return lowerCollective(call, operation);
    case Kind::Barrier:
      code_.waits = effects_[call.getParent()].waits = true;
      code_.facts.barriers.push_back(siteOf(call, fileName_).kernelPos);
      return {emit({.code = Opcode::Barrier,
                    .shift = shiftOf(call.getType()),
                    .site = here(),
                    .a = slotOf(operation.operands.front()),
                    .function = operation.function})};
    case Kind::SharedPointer:
      if (const llvm::Value *pointer = sharedPointerBehind(call.getOperand(0)))
        return slotsOf(pointer);
      unsupported("a computed address in the shared window");
      return {};
    case Kind::Fence:
      code_.handshakes = true;
      return {};
    case Kind::Assert:
    case Kind::Trap:
      emit({.code = Opcode::Trap, .site = here()});
      return {};
    default:
      if (operation.kind != Kind::Nothing) unsupported(operation.name);
      return {};
  }
}

Lowering::Slots Lowering::lowerMath(const llvm::CallInst &call, const cuda::Operation &operation) {
  const bool isFused = operation.name == "fma" || operation.name == "fmuladd";
  if ((!operation.function && !isFused) || leavesOf(call.getType()).size() != 1)
    return opaque(call);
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
  code_.waits = effects_[call.getParent()].waits = true;
  emit({.code = Opcode::Warp,
        .mode = call.getType()->isFloatingPointTy(),
        .site = here(),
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
