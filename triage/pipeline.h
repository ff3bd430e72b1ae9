// Moves cases through lint, the builds, the runs and the repairs, all at once.
#pragma once

#include "lint/linter.h"
#include "triage/machine.h"
#include "triage/triage.h"

namespace cutriage {

/// `triage` on a given machine. The linter is made only if a case needs it.
llvm::Error runPipeline(const std::vector<TriageCase> &cases, const Machine &machine,
                        const std::function<llvm::Expected<std::unique_ptr<Linter>>()> &makeLinter,
                        const TriageEvents &events);

}  // namespace cutriage
