// Lints what is not one CUDA file: candidates, and kernels whose binding is in another file.
#pragma once

#include "lint/linter.h"

namespace cutriage {

/// Passes every other kernel on to `plain`.
std::unique_ptr<Linter> withCandidates(std::unique_ptr<Linter> plain, LintOptions options);

}  // namespace cutriage
