#pragma once

#include <string>

namespace cutriage {

struct Progress {
  size_t total = 0;
  size_t done = 0;
  size_t skipped = 0;  ///< Those of `done` that took no work, and so say nothing of the rate.
  std::string status;
};

/// "[#####...............] 250/1000  125/min  6m00s left  status", after `seconds` of work.
std::string progressLine(const Progress &progress, double seconds);

/// "42s", "6m00s" or "2h05m".
std::string durationText(double seconds);

}  // namespace cutriage
