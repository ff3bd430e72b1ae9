// Whether the file's own kernels have any part in the result.
#pragma once

#include <map>

#include "analyzer/launch.h"

namespace cutriage::device {

/// The buffers that each launch may store to, by its step.
using LaunchWrites = std::map<unsigned, std::vector<BufferId>>;

/// Follows what the launches write through copies and library calls. Nothing where some of it
/// goes to the host, which may pass it on as a number or decide by it.
std::optional<bool> kernelsReachResult(const DeviceProgram &program, const LaunchWrites &writes);

}  // namespace cutriage::device
