// What a KernelBench candidate's Python builds and gets wrong, found without running it.
#pragma once

#include <string>
#include <vector>

#include "corpus/case.h"
#include "lint/candidate/extension.h"

namespace cutriage {

struct Reading {
  /// Why the candidate cannot be judged, such as that it is written in Triton; else empty.
  std::string refusal;
  bool isCuda = true;                 ///< False where running it would not lift the refusal.
  std::vector<Finding> importErrors;  ///< With any of these, the file gives no `ModelNew`.
  std::vector<Finding> laterFindings;
  std::vector<InlineExtension> extensions;
};

/// `tracedBuilds` is Trace::builds, for arguments that only a run tells. Thread-safe.
llvm::Expected<Reading> readCandidate(const Case &candidate, const std::string &source,
                                      const std::string &tracedBuilds = "[]");

}  // namespace cutriage
