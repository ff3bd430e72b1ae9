// What the commands that lint have in common.
#pragma once

#include "cli/commands.h"
#include "lint/project/project.h"

namespace cutriage {

/// -I, -D, -U and --arch, which add to `nvccFlags` as nvcc spells them.
void declareBuildFlags(Flags &flags, std::vector<std::string> &nvccFlags);

/// The same, and those that name or turn off the files of a project.
void declareProjectFlags(Flags &flags, ProjectOptions &project);

/// As many as the cores and the memory allow, unless `asked` is not 0.
unsigned lintJobs(unsigned asked);

}  // namespace cutriage
