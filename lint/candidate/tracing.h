// Runs a candidate's Python, and lints each call that it makes of an extension.
#pragma once

#include "lint/candidate/extension_linter.h"

namespace cutriage {

/// What a candidate is told of the GPU where there is none, as torch.cuda has it.
Json devicePropertiesOf(const BuildFlags &flags);

/// Lint's own results stand in for those of the calls. `reading` becomes what the run has built,
/// and the extensions that were called are linted. An error is a fault of the task or the machine.
llvm::Error traceCandidate(const CandidateFile &candidate, Reading &reading,
                           ExtensionLinter &linter);

}  // namespace cutriage
