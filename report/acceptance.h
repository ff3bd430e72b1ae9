// What `accept` found, for a pull request and for a benchmark's log.
#pragma once

#include "label/acceptance.h"
#include "support/files.h"

namespace cutriage {

std::string acceptanceMarkdown(const Path &kernel, const Acceptance &acceptance);

/// A line for each case and each thing that was timed, in the fields of PaddlePaddle's benchmark.
std::string benchmarkLines(const std::string &name, const Acceptance &acceptance);

}  // namespace cutriage
