// Finds the loops that reduce reals, and the constant that each starts from.
#pragma once

#include <vector>

#include "analyzer/device/device_facts.h"
#include "llvm/ADT/StringRef.h"

namespace llvm {
class LoopInfo;
}

namespace cutriage::device {

std::vector<Identity> findIdentities(const llvm::LoopInfo &loops, llvm::StringRef fileName);

}  // namespace cutriage::device
