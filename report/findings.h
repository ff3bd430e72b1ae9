// The results of `lint` and `triage` for one kernel, for people and for programs.
#pragma once

#include <string>

#include "label/label.h"
#include "lint/linter.h"
#include "support/json.h"

namespace cutriage {

/// Each finding with its line of `source` and a caret. Empty for a clean kernel.
std::string lintText(const Path &path, const std::string &source, const LintResult &result,
                     bool colour);

Json lintJson(const Path &path, const LintResult &result);

/// The outcome and the cause on one line, and the summary under it.
std::string labelText(const Path &path, const Label &label, bool colour);

/// The label with `path` in front.
Json labelJson(const Path &path, const Label &label);

/// A few lines for a model's repair prompt. Empty where there is nothing to repair.
std::string lintFeedback(const std::string &source, const LintResult &result);
std::string labelFeedback(const std::string &source, const Label &label);

/// Empty where the label says whether the kernel is right.
std::string whyNoVerdict(const Label &label);

}  // namespace cutriage
