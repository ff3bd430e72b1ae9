// Calls and launches for a file that comes with no task, or that its task cannot call.
#pragma once

#include "analyzer/host/entry.h"

namespace cutriage::host {

/// Calls with small arguments that pass the function's own checks; none if it refuses all tried.
std::vector<Scenario> assumeCalls(Unit &unit, const Entry &entry);

/// A launch of a kernel whose real launch is not in sight.
Scenario assumeLaunch(Unit &unit, const clang::FunctionDecl &kernel);

}  // namespace cutriage::host
