// The results of `lint` for code review: SARIF 2.1.0, and the workflow commands of GitHub Actions.
#pragma once

#include "lint/linter.h"

namespace cutriage {

struct LintedFile {
  Path path;
  std::string source;  ///< Needed only where there are findings.
  LintResult result;
};

std::string sarifLog(const std::vector<LintedFile> &files, bool interrupted = false);

std::string githubAnnotations(const LintedFile &file);

}  // namespace cutriage
