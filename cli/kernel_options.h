// The options that say how one kernel is linted or run. Commands take them as flags, and servers as
// the fields of a request.
#pragma once

#include "cli/commands.h"
#include "lint/linter.h"
#include "triage/triage.h"

namespace cutriage {

void declareLintOptions(Flags &flags, LintOptions &options);
void declareTriageOptions(Flags &flags, TriageOptions &options);

}  // namespace cutriage
