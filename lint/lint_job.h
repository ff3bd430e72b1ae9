// What a Linter and a child of the warm front end say to each other.
#pragma once

#include <string>
#include <vector>

#include "lint/linter.h"

namespace cutriage {

struct LintJob {
  std::string path;  ///< Absolute.
  std::string source;
  std::string task;  ///< As JSON; empty for none.
  LintOptions options;
  /// Macros that the file defines before its includes, and that this warm state has not seen.
  std::vector<std::string> unseenMacros;
  bool preambleHasMacros = false;
};

struct LintReply {
  LintResult result;
  std::string error;         ///< Why the kernel could not be looked at.
  bool needsMacros = false;  ///< One of `unseenMacros` matters to the headers.
};

std::string encode(const LintJob &job);
std::string encode(const LintReply &reply);
LintJob decodeJob(const std::string &bytes);
LintReply decodeReply(const std::string &bytes);

}  // namespace cutriage
