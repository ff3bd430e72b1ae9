// How hard to look for why a kernel does not match its reference.
#pragma once

namespace cutriage {

/// For the experiments on one kernel.
struct Budget {
  unsigned runs = 16;   ///< With 0 there are no patches either.
  double seconds = 60;  ///< A kernel that passes gets a sixtieth, until it gives reason for more.
};

}  // namespace cutriage
