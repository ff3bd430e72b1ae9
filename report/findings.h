// The results of `lint` and `triage` for one kernel, for people and for programs.
#pragma once

#include <string>

#include "label/label.h"
#include "lint/linter.h"
#include "support/json.h"

namespace cutriage {

/// Each finding with its line of `source` and a caret. Empty for a clean kernel. `verbose` adds the
/// trail, and unfolds the notes for other callers.
std::string lintText(const Path &path, const std::string &source, const LintResult &result,
                     bool colour, bool verbose = false);

/// `verbose` adds the trail.
Json lintJson(const Path &path, const LintResult &result, bool verbose = false);

/// "other callers could meet default-stream (line 14), ..."; empty if no finding is folded.
std::string foldedText(const std::vector<Finding> &findings);

/// The outcome and the cause on one line. Under it, indented, are the summary and each bug with its
/// line of `source`, which may be empty.
std::string labelText(const Path &path, const std::string &source, const Label &label, bool colour);

/// The label with `path` in front.
Json labelJson(const Path &path, const Label &label);

/// "[3, 5] of the result (shape [8, 8]) is 0, and should be 1.2713". The two values never look
/// alike.
std::string elementText(const WrongValue &element);

/// "line 4: the value is read here".
std::string relatedText(const RelatedLine &related);

}  // namespace cutriage
