// What a candidate's Python builds and gets wrong, found without running it.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "corpus/harness.h"
#include "lint/candidate/extension.h"
#include "lint/candidate/kept_call.h"

namespace cutriage {

struct Reading {
  /// Why the candidate cannot be judged, such as that it is written in Triton; else empty.
  std::string refusal;
  bool needsRun = false;              ///< Running it may lift the refusal.
  bool keepsArguments = false;        ///< A traced call works on the tensors of an earlier one.
  std::vector<Finding> importErrors;  ///< With any of these, the file gives no model.
  std::vector<Finding> laterFindings;
  std::vector<ExtensionText> extensions;
  std::map<unsigned, KeptCall> faultyCalls;  ///< The first few of a trace, by their number.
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
