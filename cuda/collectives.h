// Operations that the lanes of a warp do together.
#pragma once

#include <array>
#include <cstdint>

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/ADT/StringRef.h"

namespace cutriage::cuda {

/// The registers that a lane can bring to a collective, with its mask, and take from it.
constexpr unsigned kMostOperands = 7, kMostResults = 4;

/// A collective as one of its lanes sees it.
struct Lane {
  unsigned number = 0;
  uint32_t present = 0;  ///< A bit for each lane that has come.
  uint32_t members = 0;  ///< Those of them that this lane's mask names.
  llvm::function_ref<uint64_t(unsigned lane, unsigned operand, unsigned feeds)> fetch;

  /// A lane's operand, zero-extended. Operand 0 is the mask, and the others follow in their order.
  /// A lane that has not come gives 0. `feeds` has a bit for each result that depends on it.
  uint64_t read(unsigned lane, unsigned operand, unsigned feeds = (1 << kMostResults) - 1) const {
    return fetch(lane, operand, feeds);
  }
};

using Results = std::array<uint64_t, kMostResults>;

struct Collective {
  static constexpr int kNoMask = -1;
  const char *name;  ///< How the names of its intrinsics begin, after "llvm.nvvm." or "cuda.".
  int mask;          ///< Which argument names the lanes that wait for each other.
  /// Depends only on what it reads, so that lint knows where a result comes from. It reads the
  /// operands that choose a lane before that lane's.
  Results (*compute)(const Lane &);
  unsigned steps = 0;  ///< What it costs a lane beyond a shuffle, in the steps of a budget.

  /// Accesses before it are ordered before those after it, within the warp.
  bool synchronizes() const { return mask != kNoMask; }
};

/// Null if the intrinsic is no collective.
const Collective *findCollective(llvm::StringRef name);

}  // namespace cutriage::cuda
