// The flags that say which kernels a command works on, and the cases that they give.
#pragma once

#include "cli/commands.h"
#include "corpus/case_list.h"
#include "corpus/discover.h"

namespace cutriage {

/// --task and --tasks.
void declareTaskFlags(Flags &flags, Inputs &inputs);

/// The same, after the paths.
void declareCorpusFlags(Flags &flags, Inputs &inputs);

/// The same, with --jobs and --shard.
void declareKernelFlags(Flags &flags, Inputs &inputs, unsigned &jobs);

/// The cases of the inputs. What gives no case or no task is reported as a problem.
CaseList listCases(const Inputs &inputs, Console &console);
/// The same, for a command that needs all of them at once.
std::vector<Case> findCases(const Inputs &inputs, Console &console);

}  // namespace cutriage
