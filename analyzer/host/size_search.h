// Searches the sizes that a function accepts for the smallest that break it.
#pragma once

#include "analyzer/host/call_family.h"

namespace cutriage::host {

/// Of a user's ranges, the least legal call, the largest, and the one before that. It sets `start`.
std::vector<Scenario> followCorners(Unit &unit, CallFamily &family);

/// Adds a scenario for each fault that it finds: an index or a size that overflows, a launch that
/// the GPU refuses, or an overrun. Each use of `runDevice` takes one of `deviceRuns`.
void searchSizes(Unit &unit, const CallFamily &family, const DeviceRun &runDevice, int &deviceRuns,
                 Facts &facts);

}  // namespace cutriage::host
