// Turns a kernel's IR into one flat function in SSA form, without exploiting undefined behaviour.
#pragma once

namespace llvm {
class Function;
class Instruction;
}  // namespace llvm

namespace cutriage::device {

void prepareKernel(llvm::Function &kernel);

/// Integer or pointer arithmetic, a special register, or a field of a parameter that never changes.
bool isPure(const llvm::Instruction &instruction);

}  // namespace cutriage::device
