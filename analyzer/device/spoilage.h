// Follows an unwritten element through the library's operators.
#pragma once

#include "analyzer/launch.h"

namespace cutriage::device {

/// Whether the library call at `step` surely carries each element that it reads into a result.
bool spoilsResult(const DeviceProgram &program, size_t step);

}  // namespace cutriage::device
