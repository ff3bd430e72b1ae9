// Where a kernel's parameters lie, and what it asks of a block.
#include "emulator/device/passes.h"
#include "emulator/shim/protocol.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"

namespace cutriage::emulated {
namespace {

using namespace llvm;

void collectShared(const Value &value, SmallPtrSetImpl<const Value *> &seen, uint64_t &bytes) {
  if (!isa<Constant>(value) || !seen.insert(&value).second) return;
  if (const auto *variable = dyn_cast<GlobalVariable>(&value)) {
    if (variable->getAddressSpace() == kSharedAddressSpace && !variable->isDeclaration())
      bytes += variable->getDataLayout().getTypeAllocSize(variable->getValueType());
  } else if (const auto *function = dyn_cast<Function>(&value)) {
    for (const Instruction &instruction : instructions(*function))
      for (const Value *operand : instruction.operands()) collectShared(*operand, seen, bytes);
  } else {
    for (const Value *operand : cast<User>(value).operands()) collectShared(*operand, seen, bytes);
  }
}

}  // namespace

Signature signatureOf(const Function &kernel) {
  Signature signature{.mostThreads = limits::blockThreads};
  uint64_t end = 0;
  for (const Argument &argument : kernel.args()) {
    Type *type = argument.hasByValAttr() ? argument.getParamByValType() : argument.getType();
    const uint32_t offset = alignTo(end, kernel.getDataLayout().getABITypeAlign(type));
    const uint32_t bytes = kernel.getDataLayout().getTypeAllocSize(type);
    signature.parameters.push_back({offset, bytes});
    end = offset + bytes;
  }
  kernel.getFnAttribute("nvvm.maxntid").getValueAsString().getAsInteger(10, signature.mostThreads);
  SmallPtrSet<const Value *, 32> seen;
  uint64_t shared = 0;
  collectShared(kernel, seen, shared);
  signature.staticSharedBytes = std::min<uint64_t>(shared, limits::defaultSharedBytes);
  return signature;
}

}  // namespace cutriage::emulated
