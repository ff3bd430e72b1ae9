// Edits that often mend a cause. They are guesses, and count only once a run has borne them out.
#pragma once

#include <vector>

#include "llvm/ADT/STLFunctionalExtras.h"
#include "rules/finding.h"

namespace cutriage {

/// For the cause at this line, which may be 0. The nearest to the line come first.
/// `findRewrites` is called only for a cause that has guesses.
std::vector<Fix> guessFixes(llvm::function_ref<std::vector<Rewrite>()> findRewrites, Cause cause,
                            unsigned line);

}  // namespace cutriage
