// Slots, constants and sites.
#include "analyzer/device/lowering.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/GlobalVariable.h"
#include "llvm/Support/Path.h"

namespace cutriage::device {

/// The innermost place in the file that holds the kernel.
static std::string placeInKernelsHeader(const llvm::DILocation &innermost) {
  const llvm::StringRef file = innermost.getInlinedAtScope()->getFilename();
  for (const llvm::DILocation *at = &innermost; at; at = at->getInlinedAt())
    if (at->getLine() != 0 && at->getFilename() == file)
      return (llvm::sys::path::filename(file) + ":" + llvm::Twine(at->getLine())).str();
  return "";
}

Site siteOf(const llvm::Instruction &instruction, llvm::StringRef fileName) {
  // Clang shortens the name by what it shares with the working folder.
  const llvm::StringRef name = llvm::sys::path::filename(fileName);
  Site site;
  for (const llvm::DILocation *at = instruction.getDebugLoc(); at; at = at->getInlinedAt()) {
    if (at->getLine() == 0 || llvm::sys::path::filename(at->getFilename()) != name) continue;
    site.kernelPos = {at->getLine(), at->getColumn()};
    if (site.pos.line == 0) site.pos = site.kernelPos;
  }
  if (site.pos.line == 0 && instruction.getDebugLoc())
    site.header = placeInKernelsHeader(*instruction.getDebugLoc());
  return site;
}

unsigned elementBytesOf(llvm::Type *type, const llvm::DataLayout &layout) {
  while (type->isArrayTy()) type = type->getArrayElementType();
  return std::max<uint64_t>(1, layout.getTypeAllocSize(type));
}

void addTargets(Targets &to, const Targets &from) {
  to.anything |= from.anything;
  to.order |= from.order;
  for (const Slot base : from.bases) {
    if (!llvm::is_contained(to.bases, base)) to.bases.push_back(base);
  }
}

uint8_t Lowering::shiftOf(const llvm::Type *type) {
  const unsigned width = type->getScalarSizeInBits();
  return width == 0 || width > 64 ? 0 : 64 - width;
}

llvm::SmallVector<Lowering::Leaf, 1> Lowering::leavesOf(llvm::Type *type) const {
  llvm::SmallVector<Leaf, 1> leaves;
  const auto add = [&](llvm::Type *member, uint64_t offset) {
    for (const Leaf leaf : leavesOf(member)) leaves.push_back({leaf.type, offset + leaf.offset});
  };
  if (auto *record = llvm::dyn_cast<llvm::StructType>(type)) {
    for (unsigned i = 0; i < record->getNumElements(); ++i) {
      add(record->getElementType(i), layout_.getStructLayout(record)->getElementOffset(i));
    }
  } else if (type->isArrayTy() || type->isVectorTy()) {
    llvm::Type *element = type->getContainedType(0);
    const uint64_t count = type->isArrayTy()
                               ? type->getArrayNumElements()
                               : llvm::cast<llvm::FixedVectorType>(type)->getNumElements();
    for (uint64_t i = 0; i < count; ++i) add(element, i * layout_.getTypeAllocSize(element));
  } else if (!type->isVoidTy()) {
    leaves.push_back({type, 0});
  }
  return leaves;
}

Slot Lowering::newSlot(Value first) {
  code_.registers.push_back(first);
  return code_.registers.size() - 1;
}

Slot Lowering::constant(uint64_t bits) {
  return slotOf(llvm::ConstantInt::get(llvm::Type::getInt64Ty(kernel_.getContext()), bits));
}

Slot Lowering::constantSlot(const llvm::Constant &value) {
  if (value.isNullValue()) return kZeroSlot;
  if (const auto *integer = llvm::dyn_cast<llvm::ConstantInt>(&value)) {
    return newSlot({integer->getValue().sextOrTrunc(64).getZExtValue()});
  }
  if (const auto *real = llvm::dyn_cast<llvm::ConstantFP>(&value)) {
    return newSlot({real->getValue().bitcastToAPInt().sextOrTrunc(64).getZExtValue()});
  }
  // The number that stands for a function.
  if (llvm::Operator::getOpcode(&value) == llvm::Instruction::IntToPtr)
    return constantSlot(*llvm::cast<llvm::Constant>(value.getOperand(0)));
  if (value.getType()->isPointerTy()) {
    llvm::APInt offset(layout_.getIndexTypeSizeInBits(value.getType()), 0);
    const auto *global = llvm::dyn_cast<llvm::GlobalVariable>(
        value.stripAndAccumulateConstantOffsets(layout_, offset, /*AllowNonInbounds=*/true));
    if (global) {
      code_.variables.push_back({newSlot(), global, offset.getSExtValue()});
      return code_.variables.back().slot;
    }
  }
  // SROA builds integers piece by piece on top of undef, so an undefined one is no fault.
  return llvm::isa<llvm::UndefValue>(value) && value.getType()->isIntegerTy()
             ? kZeroSlot
             : newSlot({.taint = kUnknown});
}

Lowering::Slots Lowering::slotsOf(const llvm::Value *value) {
  if (llvm::isa<llvm::UndefValue>(value) && value->getType()->isFloatingPointTy() &&
      !llvm::isa<llvm::InsertValueInst, llvm::InsertElementInst>(current_)) {
    return {emit({.code = Opcode::Undefined, .site = here()})};
  }
  if (const auto found = slots_.find(value); found != slots_.end()) return found->second;
  Slots slots;
  const auto *known = llvm::dyn_cast<llvm::Constant>(value);
  if (!known) {
    for (size_t i = leavesOf(value->getType()).size(); i > 0; --i) {
      slots.push_back(newSlot({.taint = kUnknown}));
    }
  } else if (value->getType()->isAggregateType() || value->getType()->isVectorTy()) {
    for (unsigned i = 0; const llvm::Constant *member = known->getAggregateElement(i); ++i) {
      slots.append(member->getType()->isFloatingPointTy() ? Slots{constantSlot(*member)}
                                                          : slotsOf(member));
    }
    slots.resize(leavesOf(value->getType()).size(), newSlot({.taint = kUnknown}));
  } else {
    slots = {constantSlot(*known)};
  }
  return slots_[value] = slots;
}

Slot Lowering::emit(Op op) {
  if (op.to == 0) op.to = newSlot();
  code_.ops.push_back(op);
  return op.to;
}

Slot Lowering::emitFunction(llvm::StringRef name, Slot a, Slot b, Slot c) {
  const llvm::Type *from = current_->getOperand(0)->getType()->getScalarType();
  const llvm::Type *to = current_->getType()->getScalarType();
  if (name == "fptosi" || name == "fptoui") c = constant(to->getIntegerBitWidth());
  Op op{.code = name.ends_with("div") || name.ends_with("rem") ? Opcode::Divide : Opcode::Integer,
        .shift = shiftOf(to),
        .a = a,
        .b = b,
        .c = c,
        .function = cuda::findFunction(name, from, to)};
  if (from->isFloatingPointTy() || to->isFloatingPointTy()) {
    const RealMode mode = !to->isFloatTy() && !to->isDoubleTy() ? RealMode::Escape
                          : llvm::is_contained({"fadd", "maxnum", "minnum"}, name) ? RealMode::Merge
                          : name == "fmul" ? RealMode::Product
                                           : RealMode::Map;
    op.code = Opcode::Real;
    op.mode = static_cast<uint8_t>(mode);
    if (mode == RealMode::Merge || mode == RealMode::Product) op.site = here();
  }
  if (!op.function) op.code = Opcode::Opaque;
  return emit(op);
}

Slot Lowering::zeroExtended(Slot slot, const llvm::Type *type) {
  const uint8_t shift = shiftOf(type);
  if (shift == 0) return slot;
  return emit({.code = Opcode::And, .a = slot, .b = constant(~uint64_t{0} >> shift)});
}

SiteId Lowering::addSite(Site site) {
  if (code_.sites.size() > UINT16_MAX) {
    unsupported("a kernel of this size");
    return 0;
  }
  code_.sites.push_back(std::move(site));
  return code_.sites.size() - 1;
}

int64_t Lowering::noteLeftOut(const llvm::Twine &what) {
  const unsigned line = siteOf(*current_, fileName_).pos.line;
  code_.leftOut.push_back(("line " + llvm::Twine(line) + ": " + what + " is not modelled").str());
  // A call through a pointer is left only for where the pointer names no function.
  const auto *call = llvm::dyn_cast<llvm::CallInst>(current_);
  if (code_.hidden.empty() && !(call && call->isIndirectCall()))
    code_.hidden = code_.leftOut.back();
  return std::ssize(code_.leftOut);
}

Lowering::Slots Lowering::leaveOut(const llvm::Twine &what) {
  Slot joined = emit({.code = Opcode::Opaque, .number = noteLeftOut(what)});
  const auto *call = llvm::dyn_cast<llvm::CallInst>(current_);
  for (const llvm::Use &operand : call ? call->args() : current_->operands()) {
    for (const Slot slot : slotsOf(operand)) {
      joined = emit({.code = Opcode::Opaque, .a = joined, .b = slot});
    }
  }
  return Slots(leavesOf(current_->getType()).size(), joined);
}

Lowering::Slots Lowering::leaveOut(const llvm::Twine &what, const Targets &written) {
  const Slots results = leaveOut(what);
  emit({.code = Opcode::Forget, .number = std::ssize(code_.forgotten)});
  code_.forgotten.push_back(written);
  BlockEffects &effects = effects_[current_->getParent()];
  code_.loads.anything = effects.loads.anything = true;
  if (written.empty()) return results;
  code_.hidesWrites = true;
  addTargets(code_.stores, {written.bases, written.anything});
  addTargets(effects.stores, written);
  ++effects.globalStores;
  return results;
}

void Lowering::unsupported(const llvm::Twine &what) {
  emit({.code = Opcode::Unsupported, .number = noteLeftOut(what)});
  // Whatever it is, it may touch any memory.
  code_.loads.anything = code_.stores.anything = code_.hidesWrites = true;
  effects_[current_->getParent()].stores.anything = true;
}

}  // namespace cutriage::device
