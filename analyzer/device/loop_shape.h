// How values change from one iteration of a loop to the next.
#pragma once

#include "llvm/ADT/SmallPtrSet.h"

namespace llvm {
class Loop;
class PHINode;
class Value;
}  // namespace llvm

namespace cutriage::device {

/// A phi of the header to which each iteration adds the same amount.
bool isCounter(const llvm::PHINode &phi, const llvm::Loop &loop);

/// `first + iteration * step`, for some first and step.
bool isLinear(const llvm::Value &value, const llvm::Loop &loop);

/// Whether the value is pure arithmetic on the header's phis, as are their next values. Collects
/// those phis.
bool isClosed(const llvm::Value &value, const llvm::Loop &loop,
              llvm::SmallPtrSetImpl<const llvm::Value *> &seen);

/// Whether every thread of a block runs the loop equally often.
bool isUniform(const llvm::Loop &loop);

}  // namespace cutriage::device
