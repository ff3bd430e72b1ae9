// Calls and launches for a file that comes with no task, or that its task cannot call.
#pragma once

#include "analyzer/host/solver.h"

namespace cutriage::host {

struct AssumedCalls {
  std::vector<Scenario> scenarios;  ///< Or one with only a gap, if no call passes the checks.
  std::vector<Attempt> leaders;     ///< Each is the first to reach some launch.
  std::vector<Attempt> others;      ///< With other options, or another instance of a kernel.
  std::set<Location> launches;      ///< The sites that were reached.
};

/// Calls with small arguments that pass the function's own checks, and between them reach as many
/// of its launches as can be.
AssumedCalls assumeCalls(Unit &unit, const Entry &entry);

/// A launch of a kernel whose real launch is not in sight, but perhaps for its block.
Scenario assumeLaunch(Unit &unit, const clang::FunctionDecl &kernel, std::optional<Dim3> written);

}  // namespace cutriage::host
