#include "emulator/device/places.h"

#include "emulator/device/hooks.h"
#include "emulator/device/passes.h"
#include "llvm/Demangle/Demangle.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/ReplaceConstant.h"

namespace cutriage::emulated {
namespace {

using namespace llvm;

/// "tile" of "_ZZ6kernelPfE4tile" and of "tile.i".
std::string variableName(const Value &variable) {
  const std::string name = demangle(variable.getName().split('.').first);
  return name.substr(name.find_last_of(':') + 1);
}

Place append(Space space, uint32_t &end, uint64_t bytes, Align alignment) {
  const uint32_t begin = alignTo(end, alignment);
  end = std::min<uint64_t>(begin + bytes, INT32_MAX);
  return {space, begin, end};
}

Value *startOf(Space space, Function &entry, IRBuilder<> &builder) {
  if (space == Space::Shared) return builder.getInt64(kSharedStart);
  if (space == Space::Local) return builder.getInt64(kLocalStart);
  if (space == Space::Unknown) return builder.getInt64(0);
  Value *registers =
      loadField(builder, entry.getArg(0), offsetof(Thread, registers), builder.getPtrTy());
  return loadField(builder, registers, offsetof(BlockRegisters, variables), builder.getInt64Ty());
}

}  // namespace

Places placeVariables(Function &entry, const VariableLayout &variables, Kernel &kernel) {
  const DataLayout &layout = entry.getDataLayout();
  Places places;
  SmallVector<GlobalVariable *> dynamic;
  for (GlobalVariable &variable : entry.getParent()->globals()) {
    variable.removeDeadConstantUsers();
    if (variable.use_empty()) continue;
    if (const auto found = variables.find(variable.getName().str()); found != variables.end())
      places[&variable] = {Space::Module, found->second.offset,
                           found->second.offset + found->second.bytes};
    else if (variable.getAddressSpace() != kSharedAddressSpace)
      places[&variable] = {};
    else if (variable.isDeclaration())
      dynamic.push_back(&variable);
    else
      places[&variable] = append(Space::Shared, kernel.staticSharedBytes,
                                 layout.getTypeAllocSize(variable.getValueType()),
                                 variable.getAlign().valueOrOne());
  }
  kernel.staticSharedBytes = alignTo(kernel.staticSharedBytes, 16);
  kernel.hasDynamicShared = !dynamic.empty();
  for (const GlobalVariable *variable : dynamic)
    kernel.staticSharedBytes = alignTo(kernel.staticSharedBytes, variable->getAlign().valueOrOne());
  for (GlobalVariable *variable : dynamic)
    places[variable] = {Space::Shared, kernel.staticSharedBytes};
  for (Instruction &instruction : instructions(entry))
    if (auto *local = dyn_cast<AllocaInst>(&instruction))
      places[local] = append(Space::Local, kernel.localBytes,
                             local->getAllocationSize(layout).value_or(TypeSize::getZero()),
                             std::max(local->getAlign(), Align(16)));
  kernel.localBytes = alignTo(kernel.localBytes, 16);
  for (auto &[variable, place] : places) {
    place.name = variableName(*variable);
    place.isConstant = variable->getType()->getPointerAddressSpace() == kConstantAddressSpace;
  }
  return places;
}

void giveAddresses(Function &entry, const Places &places) {
  for (const auto &[variable, place] : places) {
    if (auto *constant = dyn_cast<Constant>(variable))
      convertUsersOfConstantsToInstructions(constant, &entry);
    IRBuilder<> builder(&entry.getEntryBlock(), entry.getEntryBlock().begin());
    Value *address = builder.CreateIntToPtr(
        builder.CreateAdd(startOf(place.space, entry, builder), builder.getInt64(place.begin)),
        variable->getType());
    variable->replaceUsesWithIf(address,
                                [](const Use &use) { return isa<Instruction>(use.getUser()); });
    if (auto *local = dyn_cast<AllocaInst>(variable)) local->eraseFromParent();
  }
}

}  // namespace cutriage::emulated
