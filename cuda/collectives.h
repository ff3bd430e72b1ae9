// Operations that the lanes of a warp do together.
#pragma once

#include <array>
#include <cstdint>

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/ADT/StringRef.h"

namespace cutriage::cuda {

/// The registers that a lane can bring to a collective, with its mask, and take from it.
constexpr unsigned kMostOperands = 4, kMostResults = 2;

/// A collective as one of its lanes sees it.
struct Lane {
  unsigned number = 0;
  uint32_t present = 0;  ///< A bit for each lane that has come.
  uint32_t members = 0;  ///< Those of them that this lane's mask names.
  /// A lane's operand, zero-extended. Operand 0 is the mask, and the others follow in their order.
  /// A lane that has not come gives 0.
  llvm::function_ref<uint64_t(unsigned lane, unsigned operand)> read;
};

using Results = std::array<uint64_t, kMostResults>;

struct Collective {
  static constexpr int kNoMask = -1;
  const char *name;  ///< How the names of its intrinsics begin, after "llvm.nvvm.".
  int mask;          ///< Which argument names the lanes that wait for each other.
  /// Depends only on what it reads, so that lint knows where a result comes from. It reads the
  /// operands that choose a lane before that lane's.
  Results (*compute)(const Lane &);

  /// Accesses before it are ordered before those after it, within the warp.
  bool synchronizes() const { return mask != kNoMask; }
};

/// Null if the intrinsic is no collective.
const Collective *findCollective(llvm::StringRef name);

}  // namespace cutriage::cuda
