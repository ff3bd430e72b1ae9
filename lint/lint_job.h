// What a Linter and a child of the warm front end say to each other.
#pragma once

#include <string>

#include "lint/linter.h"

namespace cutriage {

struct LintJob {
  std::string path;  ///< Absolute.
  std::string source;
  std::string task;      ///< As JSON; empty for none.
  std::string question;  ///< Of debugging/answers.h, as JSON. Its answer is all the reply then.
  LintOptions options;
  ProjectCalls project;
};

struct LintReply {
  LintResult result;
  std::string error;  ///< Why the kernel could not be looked at.
};

std::string encode(const LintJob &job);
std::string encode(const LintReply &reply);
LintJob decodeJob(const std::string &bytes);
LintReply decodeReply(const std::string &bytes);

}  // namespace cutriage
