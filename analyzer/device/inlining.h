#pragma once

namespace llvm {
class Function;
}

namespace cutriage::device {

/// Inlines all that `function` calls, at any depth. Recursion, and a function that would grow past
/// `mostInstructions`, keep some calls. True if something was inlined and the size was not reached.
bool inlineCalls(llvm::Function &function, unsigned mostInstructions);

}  // namespace cutriage::device
