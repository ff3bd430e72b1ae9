#include "analyzer/device/address_shape.h"

#include "analyzer/device/prepare.h"
#include "cuda/normalize.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/IR/IntrinsicInst.h"

namespace cutriage::device {
namespace {

/// No index that a person writes has more parts, and the searches below are quadratic in them.
constexpr size_t kMostAddressParts = 400;

using AddressParts = llvm::SetVector<const llvm::Instruction *>;

/// The instructions that give the value, through those that `follows` accepts; the nearest first.
AddressParts partsOf(const llvm::Value &value, bool (*follows)(const llvm::Instruction &)) {
  AddressParts parts;
  const auto add = [&](const llvm::Value *operand) {
    if (const auto *part = llvm::dyn_cast<llvm::Instruction>(operand)) parts.insert(part);
  };
  add(&value);
  for (size_t i = 0; i < parts.size() && i < kMostAddressParts; ++i)
    if (follows(*parts[i])) llvm::for_each(parts[i]->operand_values(), add);
  return parts;
}

bool computesIndex(const llvm::Instruction &part) {
  return llvm::isa<llvm::PHINode>(part) || isPure(part);
}

bool isProduct(const llvm::Instruction &part) {
  return part.getOpcode() == llvm::Instruction::Mul || part.getOpcode() == llvm::Instruction::Shl;
}

bool isSum(const llvm::Instruction &part) {
  return part.getOpcode() == llvm::Instruction::Add || llvm::isa<llvm::GetElementPtrInst>(part);
}

bool growsWithOperands(const llvm::Instruction &part) {
  return isSum(part) || isProduct(part) || llvm::isa<llvm::PHINode, llvm::CastInst>(part);
}

bool passesOn(const llvm::Instruction &part) {
  return llvm::isa<llvm::PHINode, llvm::SelectInst, llvm::CastInst, llvm::ExtractValueInst,
                   llvm::ExtractElementInst, llvm::InsertValueInst>(part);
}

cuda::Operation registerReadBy(const llvm::Instruction *part) {
  const auto *call = llvm::dyn_cast<llvm::IntrinsicInst>(part);
  return call ? cuda::operationOf(*call) : cuda::Operation();
}

const llvm::Instruction *readAmong(const AddressParts &parts, cuda::Register which, unsigned axis) {
  const auto found = llvm::find_if(parts, [&](const llvm::Instruction *part) {
    const cuda::Operation read = registerReadBy(part);
    return read.which == which && read.axis == axis;
  });
  return found == parts.end() ? nullptr : *found;
}

const llvm::Instruction *indexAmong(const AddressParts &parts, LaunchAxis axis) {
  using enum cuda::Register;
  return readAmong(parts, axis.ofGrid ? BlockIndex : ThreadIndex, axis.which);
}

}  // namespace

const llvm::Instruction *indexReadIn(const llvm::Value &address, LaunchAxis axis) {
  return indexAmong(partsOf(address, computesIndex), axis);
}

std::optional<DoubleUse> doubleUseIn(const llvm::Value &address, LaunchAxis axis) {
  for (const llvm::Instruction *sum : partsOf(address, growsWithOperands)) {
    if (!isSum(*sum)) continue;
    const llvm::Instruction *first = nullptr;
    for (const llvm::Value *term : sum->operand_values()) {
      const llvm::Instruction *read = indexAmong(partsOf(*term, growsWithOperands), axis);
      if (!read) continue;
      if (first) return DoubleUse{first, read == first ? sum : read};
      first = read;
    }
  }
  return std::nullopt;
}

const llvm::Instruction *strideIn(const llvm::Value &address, LaunchAxis axis) {
  using enum cuda::Register;
  const auto readsRegister = [](const llvm::Instruction *part) {
    return registerReadBy(part).which.has_value();
  };
  const AddressParts parts = partsOf(address, computesIndex);
  for (const llvm::Instruction *product : llvm::reverse(parts)) {
    if (!isProduct(*product)) continue;
    for (const unsigned side : {0, 1}) {
      const AddressParts size = partsOf(*product->getOperand(side), growsWithOperands);
      if (readAmong(size, axis.ofGrid ? GridSize : BlockSize, axis.which) &&
          !indexAmong(size, axis) &&
          llvm::none_of(partsOf(*product->getOperand(1 - side), computesIndex), readsRegister))
        return product;
    }
  }
  return nullptr;
}

const llvm::Instruction *spreadIn(const llvm::Value &address, int64_t index) {
  for (const llvm::Instruction *product : partsOf(address, computesIndex)) {
    if (product->getOpcode() != llvm::Instruction::Mul) continue;
    for (const unsigned side : {0, 1}) {
      const auto *factor = llvm::dyn_cast<llvm::ConstantInt>(product->getOperand(side));
      if (factor && factor->getValue().isStrictlyPositive() &&
          static_cast<uint64_t>(index) % factor->getLimitedValue() != 0 &&
          indexReadIn(*product->getOperand(1 - side), {false, 0}))
        return product;
    }
  }
  return nullptr;
}

const llvm::Instruction *indexOf(const llvm::Value &address) {
  const auto *step = llvm::dyn_cast<llvm::GetElementPtrInst>(&address);
  if (!step) return nullptr;
  const llvm::Value *index = step->getOperand(step->getNumIndices());
  while (const auto *widened = llvm::dyn_cast<llvm::CastInst>(index))
    index = widened->getOperand(0);
  return llvm::dyn_cast<llvm::BinaryOperator>(index);
}

Stored storedBy(const llvm::Instruction &store) {
  if (llvm::isa<llvm::MemSetInst>(store)) return Stored::Constant;
  if (llvm::isa<llvm::MemTransferInst>(store)) return Stored::Loaded;
  const auto *plain = llvm::dyn_cast<llvm::StoreInst>(&store);
  if (!plain) return Stored::Computed;
  Stored stored = Stored::Constant;
  for (const llvm::Instruction *part : partsOf(*plain->getValueOperand(), passesOn)) {
    if (llvm::isa<llvm::LoadInst>(part)) stored = Stored::Loaded;
    if (llvm::isa<llvm::BinaryOperator, llvm::CallInst>(part) && !part->getType()->isIntegerTy(1))
      return Stored::Computed;
  }
  return stored;
}

}  // namespace cutriage::device
