// What the commands that lint have in common.
#pragma once

#include "cli/commands.h"

namespace cutriage {

/// -I, -D, -U and --arch, which add to `nvccFlags` as nvcc spells them.
void declareBuildFlags(Flags &flags, std::vector<std::string> &nvccFlags);

/// As many as the cores and the memory allow, unless `asked` is not 0.
unsigned lintJobs(unsigned asked);

}  // namespace cutriage
