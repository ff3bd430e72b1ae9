// Arithmetic and memory instructions.
#include "analyzer/device/lowering.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/GetElementPtrTypeIterator.h"
#include "llvm/IR/GlobalVariable.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Support/NVPTXAddrSpace.h"

namespace cutriage::device {

using llvm::cast;
using llvm::dyn_cast;
using llvm::Instruction;
using llvm::isa;
using Action = ThreadEvent::Action;

namespace {

constexpr unsigned kArithmetic[] = {Instruction::Add,  Instruction::Sub,   Instruction::Mul,
                                    Instruction::SDiv, Instruction::UDiv,  Instruction::SExt,
                                    Instruction::ZExt, Instruction::Trunc, Instruction::PHI};
/// What these give is no smaller than their operands.
constexpr unsigned kGrowing[] = {Instruction::Add, Instruction::Mul, Instruction::PHI};

void addArithmeticOf(const llvm::Value *value, llvm::DenseSet<const llvm::Value *> &found,
                     llvm::ArrayRef<unsigned> through = kArithmetic) {
  llvm::SmallVector<const llvm::Value *> pending = {value};
  while (!pending.empty()) {
    const auto *instruction = dyn_cast<Instruction>(pending.pop_back_val());
    if (!instruction || !found.insert(instruction).second) continue;
    if (llvm::is_contained(through, instruction->getOpcode()))
      pending.append(instruction->value_op_begin(), instruction->value_op_end());
  }
}

}  // namespace

/// Only the arithmetic that an address or a real is made from is checked: a hash overflows on
/// purpose.
void Lowering::findCheckedArithmetic() {
  for (const Instruction &instruction : llvm::instructions(kernel_)) {
    if (const auto *address = dyn_cast<llvm::GetElementPtrInst>(&instruction)) {
      for (const llvm::Value *index : address->indices()) addArithmeticOf(index, indexArithmetic_);
    } else if (isa<llvm::SIToFPInst>(instruction)) {
      addArithmeticOf(instruction.getOperand(0), realArithmetic_);
    }
  }
  for (const llvm::Value *value : indexArithmetic_)
    if (const auto *widened = dyn_cast<llvm::SExtInst>(value))
      addArithmeticOf(widened->getOperand(0), readAsSigned_, kGrowing);
}

Lowering::Slots Lowering::lower(const Instruction &instruction) {
  switch (instruction.getOpcode()) {
    case Instruction::Alloca: {
      const auto &local = cast<llvm::AllocaInst>(instruction);
      const auto bytes = local.getAllocationSize(layout_);
      if (!bytes) break;
      code_.locals.push_back({newSlot(), local.getName().split('.').first.str(), *bytes,
                              elementBytesOf(local.getAllocatedType(), layout_)});
      return {code_.locals.back().slot};
    }
    case Instruction::Load: {
      const auto &load = cast<llvm::LoadInst>(instruction);
      Slots result = lowerLoad(load.getPointerOperand(), load.getType(), load.getAlign().value());
      if (load.isAtomic() && result.size() == 1) {
        Op &op = code_.ops.back();
        std::tie(op.code, op.mode) = std::pair{Opcode::Atomic, kOnlyLoads};
        code_.sites[op.site].readsFlag = true;
      }
      return result;
    }
    case Instruction::Store: {
      const auto &store = cast<llvm::StoreInst>(instruction);
      lowerStore(store.getPointerOperand(), store.getValueOperand(), store.getAlign().value());
      return {};
    }
    case Instruction::AtomicRMW:
    case Instruction::AtomicCmpXchg:
      return lowerAtomic(instruction);
    case Instruction::BitCast:
      if (instruction.getType()->getScalarSizeInBits() ==
          instruction.getOperand(0)->getType()->getScalarSizeInBits())
        break;
      return lowerRegrouping(cast<llvm::BitCastInst>(instruction));
    case Instruction::GetElementPtr:
      return {lowerAddress(cast<llvm::GetElementPtrInst>(instruction))};
    case Instruction::Call:
      return lowerCall(cast<llvm::CallInst>(instruction));
    case Instruction::ExtractValue:
    case Instruction::InsertValue:
    case Instruction::ExtractElement:
    case Instruction::InsertElement:
      return lowerAggregate(instruction);
    default:
      break;
  }

  const size_t count = leavesOf(instruction.getType()).size();
  llvm::SmallVector<Slots, 3> operands;
  for (const llvm::Value *operand : instruction.operand_values()) {
    operands.push_back(slotsOf(operand));
  }
  if (isa<llvm::SelectInst>(instruction)) operands[0].resize(count, Slot{operands[0].front()});
  if (!isa<llvm::BinaryOperator, llvm::UnaryOperator, llvm::CastInst, llvm::CmpInst,
           llvm::SelectInst, llvm::FreezeInst>(instruction) ||
      operands[0].size() != count || instruction.getType()->getScalarSizeInBits() > 64) {
    return leaveOut(llvm::Twine("the instruction '") + instruction.getOpcodeName() + "'");
  }
  Slots result;
  for (size_t i = 0; i < count; ++i) {
    Slots scalars;
    for (const Slots &operand : operands) scalars.push_back(operand[i]);
    scalars.resize(3, kZeroSlot);
    result.push_back(lowerScalar(instruction, scalars));
  }
  return result;
}

Slot Lowering::lowerScalar(const Instruction &instruction, llvm::ArrayRef<Slot> operands) {
  Slot a = operands[0], b = operands[1];
  if (isa<llvm::FreezeInst>(instruction)) return a;
  if (isa<llvm::SelectInst>(instruction)) {
    return emit({.code = Opcode::Select, .a = a, .b = b, .c = operands[2]});
  }
  const llvm::Type *from = instruction.getOperand(0)->getType()->getScalarType();
  if (from->getScalarSizeInBits() > 64) return emit({.code = Opcode::Opaque, .a = a, .b = b});
  if (isa<llvm::CastInst>(instruction)) return lowerCast(instruction, a);
  if (const auto *compare = dyn_cast<llvm::ICmpInst>(&instruction)) {
    const auto predicate = compare->getPredicate();
    if (llvm::ICmpInst::isGT(predicate) || llvm::ICmpInst::isLE(predicate)) std::swap(a, b);
    const Opcode code = compare->isEquality() ? Opcode::Equal
                        : compare->isSigned() ? Opcode::Less
                                              : Opcode::Below;
    const bool negate = predicate == llvm::CmpInst::ICMP_NE || compare->isNonStrictPredicate();
    return emit({.code = code, .mode = negate, .a = a, .b = b});
  }
  if (!from->isFloatingPointTy()) return lowerBinary(instruction, a, b);
  const auto *compare = dyn_cast<llvm::FCmpInst>(&instruction);
  return emitFunction(instruction.getOpcodeName(), a, b,
                      compare ? constant(compare->getPredicate()) : kZeroSlot);
}

Slot Lowering::lowerBinary(const Instruction &instruction, Slot a, Slot b) {
  const llvm::Type *type = instruction.getType();
  const bool inIndex = indexArithmetic_.contains(&instruction);
  const bool inReal = isa<llvm::OverflowingBinaryOperator>(instruction) &&
                      instruction.hasNoSignedWrap() && realArithmetic_.contains(&instruction);
  const bool checked = type->isIntegerTy(32) && (inIndex || inReal);
  Op op{.shift = shiftOf(type), .a = a, .b = b};
  switch (instruction.getOpcode()) {
    case Instruction::Add:
      op.code = checked && instruction.hasNoSignedWrap() ? Opcode::CheckedAdd : Opcode::Add;
      break;
    case Instruction::Mul:
      op.code = checked ? Opcode::CheckedMul : Opcode::Mul;
      op.mode = instruction.hasNoSignedWrap()          ? kSignedFactors
                : readAsSigned_.contains(&instruction) ? kSignedProduct
                                                       : kUnsignedProduct;
      break;
    case Instruction::Sub:
      op.code = Opcode::Sub;
      break;
    case Instruction::And:
      op.code = Opcode::And;
      break;
    case Instruction::UDiv:
    case Instruction::URem:
      b = zeroExtended(b, type);
      [[fallthrough]];
    case Instruction::LShr:
      a = zeroExtended(a, type);
      [[fallthrough]];
    default:
      return emitFunction(instruction.getOpcodeName(), a, b);
  }
  if (checked) op.site = here();
  op.number = inIndex ? 0 : 1;
  return emit(op);
}

Slot Lowering::lowerCast(const Instruction &instruction, Slot a) {
  const llvm::Type *from = instruction.getOperand(0)->getType()->getScalarType();
  const llvm::Type *to = instruction.getType()->getScalarType();
  switch (instruction.getOpcode()) {
    case Instruction::ZExt:
      return zeroExtended(a, from);
    case Instruction::Trunc:
      if (to->isIntegerTy(32) && indexArithmetic_.contains(&instruction)) {
        return emit({.code = Opcode::CheckedTrunc, .site = here(), .a = a});
      }
      [[fallthrough]];
    case Instruction::PtrToInt:
      if (code_.hasDescriptors && from->isPointerTy() &&
          from->getPointerAddressSpace() == llvm::NVPTXAS::ADDRESS_SPACE_SHARED)
        a = emit({.code = Opcode::WindowAddress, .a = a});
      return emit({.code = Opcode::Add, .shift = shiftOf(to), .a = a});
    case Instruction::UIToFP:
      a = zeroExtended(a, from);
      [[fallthrough]];
    default:
      // Only a float or a double has a flow, which ends where it becomes bits.
      const bool onlyRenames = isa<llvm::BitCastInst>(instruction)
                                   ? !from->isFloatTy() && !from->isDoubleTy()
                                   : !from->isFloatingPointTy() && !to->isFloatingPointTy();
      return onlyRenames ? a : emitFunction(instruction.getOpcodeName(), a);
  }
}

/// Such as from a pair of halves to a word.
Lowering::Slots Lowering::lowerRegrouping(const llvm::BitCastInst &cast) {
  const llvm::Type *from = cast.getSrcTy()->getScalarType(),
                   *to = cast.getDestTy()->getScalarType();
  const unsigned fromBits = from->getScalarSizeInBits(), toBits = to->getScalarSizeInBits();
  if (std::max(fromBits, toBits) > 64 ||
      std::max(fromBits, toBits) % std::min(fromBits, toBits) != 0) {
    return leaveOut("a cast of a vector to over 64 bits");
  }
  const llvm::Type *integer = llvm::Type::getInt64Ty(cast.getContext());
  const auto apply = [&](llvm::StringRef name, Slot a, Slot b) {
    return emit({.code = Opcode::Integer,
                 .shift = shiftOf(to),
                 .a = a,
                 .b = b,
                 .function = cuda::findFunction(name, integer, integer)});
  };
  Slots result;
  for (const auto [place, slot] : llvm::enumerate(slotsOf(cast.getOperand(0)))) {
    // The flow of a real ends here.
    if (from->isFloatTy() || from->isDoubleTy()) emit({.code = Opcode::Opaque, .a = slot});
    if (fromBits > toBits) {
      for (unsigned bit = 0; bit < fromBits; bit += toBits)
        result.push_back(apply("lshr", slot, constant(bit)));
    } else if (const unsigned bit = place * fromBits % toBits; bit == 0) {
      result.push_back(zeroExtended(slot, from));
    } else {
      result.back() =
          apply("or", result.back(), apply("shl", zeroExtended(slot, from), constant(bit)));
    }
  }
  return result;
}

Slot Lowering::lowerAddress(const llvm::GetElementPtrInst &address) {
  Slot result = slotOf(address.getPointerOperand());
  uint64_t offset = 0;
  for (auto at = llvm::gep_type_begin(address); at != llvm::gep_type_end(address); ++at) {
    const auto *known = dyn_cast<llvm::ConstantInt>(at.getOperand());
    if (llvm::StructType *record = at.getStructTypeOrNull()) {
      offset += layout_.getStructLayout(record)->getElementOffset(known->getZExtValue());
      continue;
    }
    const uint64_t stride = at.getSequentialElementStride(layout_);
    if (known) {
      offset += known->getSExtValue() * stride;
    } else {
      result = emit({.code = Opcode::Offset,
                     .a = result,
                     .b = slotOf(at.getOperand()),
                     .number = static_cast<int64_t>(stride)});
    }
  }
  return offset == 0 ? result : emit({.code = Opcode::Add, .a = result, .b = constant(offset)});
}

Lowering::Slots Lowering::lowerAggregate(const Instruction &instruction) {
  llvm::Type *type = instruction.getOperand(0)->getType();
  size_t first = 0;
  if (type->isVectorTy()) {
    const auto *index =
        dyn_cast<llvm::ConstantInt>(instruction.getOperand(instruction.getNumOperands() - 1));
    if (!index || index->uge(leavesOf(type).size()))
      return leaveOut("a vector with a variable index");
    first = index->getZExtValue();
  } else {
    const auto *extract = dyn_cast<llvm::ExtractValueInst>(&instruction);
    for (const unsigned index :
         extract ? extract->getIndices() : cast<llvm::InsertValueInst>(instruction).getIndices()) {
      for (unsigned i = 0; i < index; ++i) {
        first += leavesOf(llvm::ExtractValueInst::getIndexedType(type, i)).size();
      }
      type = llvm::ExtractValueInst::getIndexedType(type, index);
    }
  }
  Slots whole = slotsOf(instruction.getOperand(0));
  if (isa<llvm::ExtractValueInst, llvm::ExtractElementInst>(instruction)) {
    return Slots(llvm::ArrayRef(whole).slice(first, leavesOf(instruction.getType()).size()));
  }
  llvm::copy(slotsOf(instruction.getOperand(1)), whole.begin() + first);
  return whole;
}

Targets Lowering::sharedVariables() {
  if (sharedVariables_) return *sharedVariables_;
  sharedVariables_.emplace();
  for (const Instruction &instruction : llvm::instructions(kernel_)) {
    for (const llvm::Value *operand : instruction.operand_values()) {
      if (!isa<llvm::Constant>(operand) || !operand->getType()->isPointerTy()) continue;
      const auto *global = dyn_cast<llvm::GlobalVariable>(llvm::getUnderlyingObject(operand, 0));
      if (global && global->getAddressSpace() == llvm::NVPTXAS::ADDRESS_SPACE_SHARED)
        addTargets(*sharedVariables_, {{slotOf(global)}});
    }
  }
  return *sharedVariables_;
}

Lowering::Reached Lowering::reachedBy(const llvm::Value *pointer) {
  llvm::SmallVector<const llvm::Value *> roots;
  llvm::getUnderlyingObjects(pointer, roots, nullptr, /*MaxLookup=*/0);
  Targets targets;
  bool global = false, shared = false, local = false;
  for (const llvm::Value *root : roots) {
    // A pointer in a struct parameter stands for all that the struct points to.
    if (const auto *load = dyn_cast<llvm::LoadInst>(root)) {
      const auto *holder =
          dyn_cast<llvm::Argument>(llvm::getUnderlyingObject(load->getPointerOperand(), 0));
      if (holder && holder->hasByValAttr()) root = holder;
    }
    if (isa<llvm::ConstantData>(root)) continue;
    const bool isShared =
        root->getType()->getPointerAddressSpace() == llvm::NVPTXAS::ADDRESS_SPACE_SHARED;
    if (isa<llvm::Argument, llvm::GlobalVariable, llvm::AllocaInst>(root)) {
      targets.bases.push_back(slotOf(root));
    } else if (isShared) {
      addTargets(targets, sharedVariables());
    } else {
      targets.anything = global = shared = local = true;
    }
    (isShared ? shared : isa<llvm::AllocaInst>(root) ? local : global) = true;
  }
  return {targets, global, shared, local};
}

SiteId Lowering::accessSite(const llvm::Value *pointer, Action action, llvm::Type *type,
                            uint64_t alignment) {
  if (layout_.getTypeStoreSize(type) > 8) unsupported("an access of over 64 bits");
  Site site = siteOf(*current_, fileName_);
  site.action = action;
  site.size = std::min<uint64_t>(layout_.getTypeStoreSize(type), 8);
  site.alignment = std::min<uint64_t>(alignment, 16);
  site.isReal = type->isFloatTy() || type->isDoubleTy();
  site.isVolatile = current_->isVolatile();

  const auto [targets, global, shared, local] = reachedBy(pointer);
  BlockEffects &effects = effects_[current_->getParent()];
  if (shared || local) {
    code_.smallestScratchAccess =
        std::min<unsigned>(code_.smallestScratchAccess, std::bit_floor(site.size));
  }
  if (action != Action::Write) {
    addTargets(code_.loads, targets);
    addTargets(effects.loads, targets);
    effects.readsScratch |= shared || local;
  }
  if (action != Action::Read) {
    addTargets(code_.stores, targets);
    addTargets(effects.stores, targets);
    effects.writesShared |= shared;
    effects.globalStores += global ? 1 : 0;
    if (global)
      code_.smallestGlobalStore =
          std::min<unsigned>(code_.smallestGlobalStore, std::bit_floor(site.size));
  }
  if (action == Action::Atomic) addTargets(code_.atomics, targets);
  return addSite(site);
}

Lowering::Slots Lowering::lowerLoad(const llvm::Value *pointer, llvm::Type *type,
                                    uint64_t alignment) {
  Slots result;
  for (const Leaf leaf : leavesOf(type)) {
    result.push_back(
        emit({.code = Opcode::Load,
              .shift = shiftOf(leaf.type),
              .site = accessSite(pointer, Action::Read, leaf.type, leaf.offset ? 1 : alignment),
              .a = slotOf(pointer),
              .number = static_cast<int64_t>(leaf.offset)}));
  }
  return result;
}

void Lowering::lowerStore(const llvm::Value *pointer, const llvm::Value *value,
                          uint64_t alignment) {
  for (const auto [leaf, slot] : llvm::zip(leavesOf(value->getType()), slotsOf(value))) {
    emit({.code = Opcode::Store,
          .site = accessSite(pointer, Action::Write, leaf.type, leaf.offset ? 1 : alignment),
          .a = slotOf(pointer),
          .b = slot,
          .number = static_cast<int64_t>(leaf.offset)});
  }
}

static bool isUnused(const llvm::Value &value) {
  return llvm::all_of(value.users(), [](const llvm::User *user) {
    return isa<llvm::CastInst>(user) && isUnused(*user);
  });
}

Lowering::Slots Lowering::lowerAtomic(const Instruction &instruction) {
  const auto *update = dyn_cast<llvm::AtomicRMWInst>(&instruction);
  const llvm::Value *operand = instruction.getOperand(update ? 1 : 2);
  llvm::Type *type = operand->getType();
  if (type->isVectorTy())
    return leaveOut("an atomic on a vector", reachedBy(instruction.getOperand(0)).targets);
  std::string name =
      update ? llvm::AtomicRMWInst::getOperationName(update->getOperation()).str() : "xchg";
  if (name == "min" || name == "max") name.insert(0, "s");
  Op op{.code = Opcode::Atomic,
        .shift = shiftOf(type),
        .site = accessSite(instruction.getOperand(0), Action::Atomic, type,
                           layout_.getTypeStoreSize(type)),
        .a = slotOf(instruction.getOperand(0)),
        .b = slotOf(operand),
        .function = cuda::findFunction(name, type, type)};
  code_.sites[op.site].adds = name.ends_with("add");
  code_.sites[op.site].isForOneBlock = cuda::isForOneBlock(instruction);
  if (update && name == "xchg" && isUnused(instruction)) op.mode = kOnlyStores;
  if (update) return {emit(op)};
  code_.handshakes = true;
  op.mode = kCompares;
  op.c = slotOf(instruction.getOperand(1));
  const Slot old = emit(op);
  return {old, emit({.code = Opcode::Equal, .a = old, .b = op.c})};
}

}  // namespace cutriage::device
