// The gate for merging a kernel: lint, boundary cases, sanitizers and timing.
#pragma once

#include "label/acceptance.h"
#include "triage/accept/timing.h"
#include "triage/machine.h"

namespace cutriage {

/// A clean exception is a refusal, except on the task's own call.
Check judgeCase(const std::string &id, const Measurement &seen);

/// From the times of the cases.
Check judgeSpeed(const std::vector<CaseResult> &cases);

/// Both have the same task. An error names bad input or a missing dependency. The machine must
/// run kernels.
llvm::Expected<Acceptance> accept(const Case &kernel, const std::optional<Case> &before,
                                  const Machine &machine,
                                  const std::function<void(const std::string &)> &progress);

}  // namespace cutriage
