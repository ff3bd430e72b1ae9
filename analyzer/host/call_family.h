// Calls of one function that differ in some sizes.
#pragma once

#include "analyzer/call_text.h"
#include "analyzer/host/solver.h"

namespace cutriage::host {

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

}  // namespace cutriage::host
