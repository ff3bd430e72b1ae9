// From nvcc's first error to a cause.
#pragma once

#include <string_view>

#include "triage/label.h"

namespace cutriage {

/// A `build.*` cause, or "unknown". `endsEarly` says that the file leaves a bracket open.
std::string_view buildCause(const Diagnostic &error, bool endsEarly);

}  // namespace cutriage
