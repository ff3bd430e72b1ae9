// Follows elements that a wrong element lacks forward from their loads, to see where they get lost.
#pragma once

#include "debugger/slice.h"

namespace cutriage::debugger {

struct Loss {
  enum class Kind {
    NeverLoaded,
    InExchange,  ///< Threads pass them on, and `site` fails to take them.
    InThread,    ///< They are loaded, and then go nowhere or to other outputs.
    Unclear,     ///< They decide a branch, or not all blocks could be replayed.
  };
  Kind kind = Kind::NeverLoaded;
  const Site *site = nullptr;
  const Site *lastSeen = nullptr;  ///< The last exchange that they reach, or else in the thread.
};

/// Of the one that gets least far.
Loss findLoss(const Slice &slice, int source, const std::vector<uint32_t> &missing);

}  // namespace cutriage::debugger
