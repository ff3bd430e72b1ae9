// A KernelBench candidate in triage: what to build, what to tell the worker, and how to label it.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "corpus/case.h"
#include "label/label.h"

namespace cutriage {

struct Measurement;

struct Candidate {
  /// Each has its `source` and no task. The first that does not build gives the outcome.
  std::vector<Case> extensions;
  std::string request;    ///< JSON text, for python/cutriage/candidate_worker.py.
  bool fastMath = false;  ///< Whether the file asks for --use_fast_math.
  bool settled = false;   ///< The label is whole: there is nothing to build or run.
  /// The last word on the label: it moves lines to the Python file, and names the wrapper's faults.
  /// `failed` is the extension whose build gave the outcome, or -1. `seen` is null if nothing ran.
  std::function<void(int failed, const Measurement *seen, Label &)> amend;
};

/// Thread-safe. The label's findings are those of the Python file, before and after.
llvm::Expected<Candidate> prepareCandidate(const Case &kernel, const std::string &source,
                                           Label &label);

}  // namespace cutriage
