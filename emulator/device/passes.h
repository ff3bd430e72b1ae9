// The steps from Clang's IR for the GPU to IR for this machine, in their order.
#pragma once

#include "debugger/trace_sites.h"
#include "emulator/device/program.h"
#include "llvm/ADT/StringRef.h"
#include "llvm/IR/IRBuilder.h"

namespace cutriage::emulated {

constexpr unsigned kGlobalAddressSpace = 1, kSharedAddressSpace = 3, kConstantAddressSpace = 4;

/// Called before an `__ldg` of what is not global memory.
inline constexpr const char *kNotGlobalMark = "cutriage.not_global";

Signature signatureOf(const llvm::Function &kernel);

/// Makes `start(thread, arguments)`, with the kernel and all that it calls inlined and tidied as
/// nvcc would. Its accesses and its waits are still the GPU's.
llvm::Expected<llvm::Function &> makeEntry(llvm::Function &kernel, bool fastMath,
                                           const CodeOptions &options);

/// Sends every access and wait of `entry` through the device, and describes them in `kernel`.
void instrument(llvm::Function &entry, const VariableLayout &variables, bool yields,
                Kernel &kernel);

/// Lets `entry` stop after each of the `waits`, and adds `resume(frame)`.
void makeResumable(llvm::Function &entry, llvm::ArrayRef<llvm::Instruction *> waits);

llvm::Error runPasses(llvm::Module &module, llvm::StringRef pipeline);

using debugger::lineIn;

inline llvm::Value *loadField(llvm::IRBuilder<> &builder, llvm::Value *base, size_t offset,
                              llvm::Type *type) {
  return builder.CreateLoad(type, builder.CreatePtrAdd(base, builder.getInt64(offset)));
}

/// Calls a function of the device by its address.
template <typename Function>
llvm::CallInst *callDevice(llvm::IRBuilder<> &builder, Function *function, llvm::Type *result,
                           llvm::ArrayRef<llvm::Value *> arguments) {
  llvm::SmallVector<llvm::Type *> types;
  for (const llvm::Value *argument : arguments) types.push_back(argument->getType());
  llvm::Value *address = builder.CreateIntToPtr(
      builder.getInt64(reinterpret_cast<uint64_t>(function)), builder.getPtrTy());
  llvm::CallInst *call =
      builder.CreateCall(llvm::FunctionType::get(result, types, false), address, arguments);
  call->setDoesNotThrow();
  return call;
}

}  // namespace cutriage::emulated
