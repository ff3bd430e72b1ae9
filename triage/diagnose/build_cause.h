// From nvcc's first error to a cause.
#pragma once

#include "label/label.h"

namespace cutriage {

/// Of the build family, or unknown. `endsEarly` says that the file leaves a bracket open.
Cause buildCause(const Diagnostic &error, bool endsEarly);

/// The cause itself, unless the error is one of the commonest, which have causes of their own.
Cause finerBuildCause(Cause cause, const Diagnostic &error, const std::string &source);

}  // namespace cutriage
