// A few lines on one kernel, for a model's repair prompt.
#pragma once

#include <string>

#include "label/label.h"
#include "lint/linter.h"

namespace cutriage {

/// Empty where there is nothing to repair.
std::string lintFeedback(const std::string &source, const LintResult &result);
std::string labelFeedback(const std::string &source, const Label &label);

/// Empty where the label says whether the kernel is right. Python's `Label` says the same of a
/// stored label, which a test checks.
std::string whyNoVerdict(const Label &label);

}  // namespace cutriage
