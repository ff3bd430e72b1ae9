// Which causes fit which outcome, and which a pattern suggests.
#pragma once

#include <vector>

#include "label/label.h"
#include "llvm/ADT/StringRef.h"

namespace cutriage {

/// A cause that cannot bring the outcome about is a second bug. Anything fits a pass.
bool canCause(llvm::StringRef cause, Outcome outcome);

/// Lint puts the likeliest root cause first. Null where no error fits.
const Finding *firstErrorFor(Outcome outcome, const std::vector<Finding> &findings);

/// `cause` may be a whole family, such as "build.". Null where no error has it.
const Finding *firstErrorOf(llvm::StringRef cause, const std::vector<Finding> &findings);

/// By how the wrong values relate to the right ones, or else null.
const char *causeOfValues(const Pattern &pattern);

/// By where they lie, which says less; or null.
const char *causeOfPlace(const Pattern &pattern);

}  // namespace cutriage
