// Has a warm process do one job, and starts that process if there is none.
#pragma once

#include <optional>
#include <string>

#include "analyzer/frontend/dialect.h"

namespace cutriage {

struct JobOutcome {
  std::optional<std::string> reply;  ///< The last that was sent.
  std::string stopped;               ///< Why the job did not finish; empty if it did.
  bool killed = false;               ///< From outside, so that the kernel may not be to blame.
  bool refused = false;              ///< For a limit that the kernel would pass on any machine.
};

/// The shared process does it, or else one that has parsed the headers with just those additions
/// that change them. Thread-safe. An error means that no compiler could be started.
llvm::Expected<JobOutcome> runWarmJob(SetupChoice choice, const std::string &request);

/// Has it parse its headers ahead of its first job, and does not wait for that.
void startWarmProcess(const CompilerSetup &setup);

}  // namespace cutriage
