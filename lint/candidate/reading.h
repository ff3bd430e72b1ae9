// What a candidate's Python builds and gets wrong, found without running it.
#pragma once

#include <string>
#include <vector>

#include "corpus/harness.h"
#include "lint/candidate/extension.h"

namespace cutriage {

struct Reading {
  /// Why the candidate cannot be judged, such as that it is written in Triton; else empty.
  std::string refusal;
  bool needsRun = false;              ///< Running it may lift the refusal.
  std::vector<Finding> importErrors;  ///< With any of these, the file gives no model.
  std::vector<Finding> laterFindings;
  std::vector<ExtensionText> extensions;
};

struct CandidateFile {
  Case kernel;
  std::string source;
  Harness harness;
  BuildFlags flags;  ///< The user's.
};

/// `tracedBuilds` is the JSON of those that a run has asked for, or null. Thread-safe.
llvm::Expected<Reading> readCandidate(const CandidateFile &candidate,
                                      const std::string &tracedBuilds = "null");

}  // namespace cutriage
