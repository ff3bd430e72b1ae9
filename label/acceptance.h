// What `accept` says of one kernel.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

namespace cutriage {

/// Seconds for one call, in each round.
struct Samples {
  unsigned repeat = 0;  ///< Calls in a round.
  std::vector<double> total, gpu;
};

/// By "before", "after", "eager" and "compile". Rounds of one number ran side by side.
using CaseTimes = std::map<std::string, Samples>;

double median(std::vector<double> values);

/// As shares of the time before.
struct Slowdown {
  double share = 0;  ///< Negative for a speed-up.
  double noise = 0;

  bool isReal() const { return share > noise; }
};

Slowdown slowdownOf(const std::vector<double> &before, const std::vector<double> &after);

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

}  // namespace cutriage
