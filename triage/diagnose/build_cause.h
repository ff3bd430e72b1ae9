// From nvcc's first error to a cause.
#pragma once

#include <string_view>

#include "label/label.h"

namespace cutriage {

/// A `build.*` cause, or "unknown". `endsEarly` says that the file leaves a bracket open.
std::string_view buildCause(const Diagnostic &error, bool endsEarly);

/// The cause itself, unless the error is one of the commonest, which have causes of their own.
std::string_view finerBuildCause(std::string_view cause, const Diagnostic &error,
                                 const std::string &source);

}  // namespace cutriage
