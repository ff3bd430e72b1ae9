// Where a kernel's shared, local and module variables lie.
#pragma once

#include "emulator/device/program.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/IR/Function.h"

namespace cutriage::emulated {

struct Place {
  Space space = Space::Unknown;
  uint32_t begin = 0, end = UINT32_MAX;  ///< Dynamic shared memory has no end before the launch.
  std::string name;
  bool isConstant = false;
};
using Places = llvm::MapVector<llvm::Value *, Place>;

/// Sets the kernel's sizes of shared and local memory.
Places placeVariables(llvm::Function &entry, const VariableLayout &variables, Kernel &kernel);

/// Replaces each variable with its address.
void giveAddresses(llvm::Function &entry, const Places &places);

}  // namespace cutriage::emulated
