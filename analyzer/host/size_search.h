// Searches the sizes that a function accepts for the smallest that break it.
#pragma once

#include "analyzer/call_text.h"
#include "analyzer/host/solver.h"

namespace cutriage::host {

/// Calls of one function that differ in some sizes.
struct CallFamily {
  using Values = std::vector<int64_t>;

  Entry entry;
  std::vector<SizeRange> ranges;
  Values start;  ///< Those of a call that is followed anyway.
  std::function<std::optional<TaskCall>(const Values &)> callAt;
  /// The analyzer chose the call at the start, where a user gave no ranges.
  std::optional<TaskCall> assumed;
  bool isSecondary = false;  ///< Another family has its launches, and tries the extreme sizes.
};

/// The sizes of a legal call, of which those move together that its checks tie.
CallFamily familyAround(Unit &unit, const Entry &entry, const Attempt &attempt);

/// Of a user's ranges, the least legal call, the largest, and the one before that. It sets `start`.
std::vector<Scenario> followCorners(Unit &unit, CallFamily &family);

/// Adds a scenario for each fault that it finds: an index or a size that overflows, a launch that
/// the GPU refuses, or an overrun. Each use of `runDevice` takes one of `deviceRuns`.
void searchSizes(Unit &unit, const CallFamily &family, const DeviceRun &runDevice, int &deviceRuns,
                 Facts &facts);

}  // namespace cutriage::host
