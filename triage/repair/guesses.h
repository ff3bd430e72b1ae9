// Edits that often mend a cause. They are guesses, and count only once a run has borne them out.
#pragma once

#include <string>
#include <vector>

#include "llvm/ADT/StringRef.h"
#include "rules/finding.h"

namespace cutriage {

/// For the cause at this line, which may be 0. The nearest to the line come first.
std::vector<Fix> guessFixes(llvm::StringRef source, llvm::StringRef cause, unsigned line);

}  // namespace cutriage
