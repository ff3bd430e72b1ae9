// Finds the smallest input at which the host code's 32-bit arithmetic overflows.
#pragma once

#include "analyzer/host/entry.h"

namespace cutriage::host {

/// Grows a dimension that the task's reference leaves free, as far as a GPU's memory allows.
std::optional<HostFault> overflowWhenLarger(Unit &unit, const std::vector<Entry> &overloads,
                                            const Task &task);

}  // namespace cutriage::host
