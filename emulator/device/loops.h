// What the device needs to know of a kernel's loops.
#pragma once

#include <vector>

#include "llvm/IR/Function.h"

namespace cutriage::emulated {

inline constexpr const char *kEndlessMark = "cutriage.endless";

/// Reverse postorder, with each loop in one piece.
std::vector<llvm::BasicBlock *> blocksInOrder(llvm::Function &function);

/// Calls kEndlessMark after an iteration that changed nothing on which the loop's end depends.
void markEndlessLoops(llvm::Function &function);

}  // namespace cutriage::emulated
