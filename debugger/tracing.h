// Makes a kernel say what each of its values comes from, for the tape.
#pragma once

#include "debugger/recorder.h"
#include "llvm/IR/IRBuilder.h"

namespace cutriage::debugger {

/// Emits what makes an engine call `Recorder::record`, and gives the node as 32 bits. The words
/// have 64 bits each: the hook, the site, and then the hook's own.
using HookCaller =
    llvm::function_ref<llvm::Value *(llvm::IRBuilder<> &, llvm::ArrayRef<llvm::Value *> words)>;

/// `kernel` is inlined and normalized. `parameters` points to the launch's arguments where it loads
/// them from one place. The sites go on the tape.
void addTracing(llvm::Function &kernel, const llvm::Value *parameters, Tape &tape,
                HookCaller callHook);

}  // namespace cutriage::debugger
