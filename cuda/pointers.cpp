#include "cuda/pointers.h"

#include <cstring>

#include "llvm/Analysis/ConstantFolding.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/xxhash.h"
#include "llvm/Transforms/Utils/CallPromotionUtils.h"

namespace cutriage::cuda {
namespace {

using namespace llvm;

/// By its name, as the engines take other functions out of the module. No memory lies there.
uint64_t numberOf(const Function &function) {
  return uint64_t{1} << 40 | (xxh3_64bits(function.getName()) & 0xFF'FFFF'FFF0);
}

std::optional<uint64_t> valueOfPointer(const Constant &pointer, const DataLayout &layout,
                                       AddressOf addressOf) {
  APInt offset(layout.getIndexTypeSizeInBits(pointer.getType()), 0);
  const Value *base =
      pointer.stripAndAccumulateConstantOffsets(layout, offset, /*AllowNonInbounds=*/true);
  if (const auto *function = dyn_cast<Function>(base)) return numberOf(*function);
  const auto *variable = dyn_cast<GlobalVariable>(base);
  const std::optional<uint64_t> start = variable ? addressOf(*variable) : std::nullopt;
  return start ? std::optional(*start + offset.getSExtValue()) : std::nullopt;
}

}  // namespace

bool resolveIndirectCalls(Function &kernel) {
  SmallVector<CallInst *> calls;
  for (Instruction &instruction : instructions(kernel))
    if (auto *call = dyn_cast<CallInst>(&instruction); call && call->isIndirectCall())
      calls.push_back(call);
  if (calls.empty()) return false;
  SmallVector<Function *> callees;
  for (Function &function : *kernel.getParent())
    if (!function.isDeclaration() && function.getCallingConv() != CallingConv::PTX_Kernel &&
        function.hasAddressTaken())
      callees.push_back(&function);
  for (CallInst *call : calls)
    for (Function *callee : callees)
      if (callee->getFunctionType() == call->getFunctionType())
        promoteCallWithIfThenElse(*call, callee);
  return true;
}

void numberFunctions(Function &kernel) {
  Type *wide = Type::getInt64Ty(kernel.getContext());
  for (Instruction &instruction : instructions(kernel))
    for (Use &use : instruction.operands()) {
      const auto *function = dyn_cast<Function>(use.get());
      const auto *call = dyn_cast<CallBase>(&instruction);
      if (function && !(call && call->isCallee(&use)))
        use.set(ConstantExpr::getIntToPtr(ConstantInt::get(wide, numberOf(*function)),
                                          function->getType()));
    }
}

std::optional<std::vector<uint8_t>> initialBytesOf(const GlobalVariable &variable,
                                                   AddressOf addressOf) {
  const DataLayout &layout = variable.getDataLayout();
  LLVMContext &context = variable.getContext();
  std::vector<uint8_t> bytes(layout.getTypeAllocSize(variable.getValueType()));
  for (uint64_t at = 0; at < bytes.size();) {
    const auto read = [&](Type *type) {
      return ConstantFoldLoadFromConst(const_cast<Constant *>(variable.getInitializer()), type,
                                       APInt(64, at), layout);
    };
    const Constant *byte = read(Type::getInt8Ty(context));
    if (isa_and_nonnull<ConstantInt, UndefValue>(byte)) {
      bytes[at++] = isa<UndefValue>(byte) ? 0 : cast<ConstantInt>(byte)->getZExtValue();
      continue;
    }
    const Constant *pointer = read(PointerType::get(context, 0));
    const auto address = pointer ? valueOfPointer(*pointer, layout, addressOf) : std::nullopt;
    if (!address || at + sizeof *address > bytes.size()) return std::nullopt;
    std::memcpy(&bytes[at], &*address, sizeof *address);
    at += sizeof *address;
  }
  return bytes;
}

}  // namespace cutriage::cuda
