// The gate for merging a kernel: lint, boundary cases, sanitizers and timing.
#pragma once

#include <set>

#include "triage/accept/timing.h"
#include "triage/machine.h"

namespace cutriage {

struct Check {
  /// Only Failed and Undecided keep a kernel out.
  enum class Status { Passed, Refused, Failed, Undecided, LeftOut };
  std::string name;
  Status status = Status::Passed;
  std::string detail;
};

struct CaseResult {
  std::string id;  ///< Empty for the task's own call.
  Check check;
  std::string shapes;
  CaseTimes times;
};

struct Acceptance {
  enum class Verdict { Accepted, Refused, Undecided };
  std::string gpu;  ///< Empty for the CPU runner.
  bool backward = false;
  std::vector<CaseResult> cases;
  std::vector<Check> checks;
  std::set<unsigned> lines, linesRun;  ///< Of device code. Only the CPU runner counts them.

  Verdict verdict() const;
};

/// A clean exception is a refusal, except on the task's own call.
Check judgeCase(const std::string &id, const Measurement &seen);

/// From the times of the cases.
Check judgeSpeed(const std::vector<CaseResult> &cases);

/// Both have the same task. An error names bad input or a missing dependency. The machine must
/// run kernels.
llvm::Expected<Acceptance> accept(const Case &kernel, const std::optional<Case> &before,
                                  const Machine &machine,
                                  const std::function<void(const std::string &)> &progress);

}  // namespace cutriage
