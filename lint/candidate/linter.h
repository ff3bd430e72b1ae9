// Lints what is not one CUDA file with a `forward`: candidates, and kernels of a backward pass.
#pragma once

#include "lint/linter.h"

namespace cutriage {

/// Passes every other kernel on to `plain`. Only with `trace` does a candidate's Python run.
std::unique_ptr<Linter> withCandidates(std::unique_ptr<Linter> plain, bool trace);

}  // namespace cutriage
