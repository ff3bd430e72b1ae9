// Follows the calls that a user wrote.
#pragma once

#include "analyzer/host/size_search.h"

namespace cutriage::host {

struct FollowedText {
  std::vector<Scenario> scenarios;
  std::optional<CallFamily> family;  ///< Where it has ranges.
};

/// The scenarios of a call of the first overload that it fits. An error shows a call that would.
llvm::Expected<FollowedText> followWritten(Unit &unit, const std::vector<Entry> &overloads,
                                           const std::string &text);

}  // namespace cutriage::host
