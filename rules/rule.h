// A rule is one source file: its page, its check, and one line that registers it.
#pragma once

#include <string_view>
#include <vector>

#include "analyzer/facts.h"
#include "rules/finding.h"

namespace cutriage {

using Findings = std::vector<Finding>;

struct Rule {
  std::string_view id;
  std::vector<Cause> causes;  ///< Those that its findings can have.
  /// The faults of the host code that it reports as they are. Their causes join `causes`.
  std::vector<std::pair<HostFault::Kind, Cause>> hostFaults;
  std::string_view summary;
  std::string_view why;
  std::string_view wrong;  ///< A few lines of code that the rule reports.
  std::string_view right;  ///< The same lines, mended.

  /// Either or both, or none beside `hostFaults`. A check leaves `Finding::rule` to runRules.
  void (*checkFile)(const Facts &, Findings &) = nullptr;
  /// Runs on every scenario and reports as if it were the task's own.
  void (*checkScenario)(const Facts &, const Scenario &, Findings &) = nullptr;

  /// Its faults leave garbage in the host code. No checker sees that, and it may size a tensor.
  bool leavesGarbage = false;
};

/// `const Registered rule{{.id = ...}};` in a rule's file makes it known.
struct Registered {
  explicit Registered(Rule rule);
};

/// Sorted by id.
const std::vector<Rule> &allRules();

/// Reports the scenario's faults of one kind: as errors where they are certain, else as warnings.
void reportFaults(const Scenario &scenario, HostFault::Kind kind, Cause cause, Findings &findings);

/// As its rule says.
bool leavesGarbage(const Finding &finding);

/// Runs every rule. What goes wrong only in a variant or under an assumption becomes a warning that
/// says so, or a note if it is for other callers than a given one. Each rule reports a line once.
/// Errors come first, the likeliest root cause at the head.
Findings runRules(const Facts &facts, const std::vector<Rule> &rules = allRules());

}  // namespace cutriage
