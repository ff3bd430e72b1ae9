// The flags that say how a harness would run a kernel.
#pragma once

#include "cli/commands.h"
#include "corpus/harness.h"

namespace cutriage {

/// --preset and --precision.
void declareHarnessFlags(Flags &flags, HarnessOptions &options);

}  // namespace cutriage
