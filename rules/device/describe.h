// Words and witnesses for what the device analysis saw.
#pragma once

#include <ranges>

#include "llvm/Support/FormatVariadic.h"
#include "rules/rule.h"

namespace cutriage::device_rules {

using Check = void (*)(const Facts &, const Scenario &, Findings &);

/// The checks that were passed to `exceptVariants`.
std::vector<Check> &faultChecks();

/// A fault that shows only in a variant is an assumption about shapes, and is left to that rule.
template <Check check>
Check exceptVariants() {
  faultChecks().push_back(check);
  return [](const Facts &facts, const Scenario &scenario, Findings &findings) {
    if (scenario.basis != Scenario::Basis::Variant) check(facts, scenario, findings);
  };
}

inline auto hazardsOf(const Scenario &scenario, Hazard::Kind kind) {
  return scenario.device.hazards |
         std::views::filter([kind](const Hazard &hazard) { return hazard.kind == kind; });
}

/// "thread 255", or "thread (3,1,0)" in a block of several dimensions.
std::string threadName(const Launch &launch, const ThreadEvent &event);
/// "block 63, thread 255"
std::string fullName(const Launch &launch, const ThreadEvent &event);
std::string fullName(const Scenario &scenario, const Hazard &hazard);
/// "reads", "writes" or "atomically updates"
const char *verbOf(const ThreadEvent &event);
/// "out[16384]"
std::string nameOf(const Element &element);
std::string numberText(double number);

/// A finding at the hazard, with its threads and its element as the witness.
Finding findingAt(const Scenario &scenario, const Hazard &hazard, Cause cause, bool isError,
                  std::string message);
Finding findingAt(const Scenario &scenario, const WrongElement &wrong, Cause cause,
                  std::string message);

/// "block 0, thread 3 leaves 1.5 in out[3], where the reference has 2"
std::string describeWrongValue(const Scenario &scenario);

/// The wrong value, unless the order in which the analysis ran racing threads may have caused it.
const WrongElement *sureWrongValue(const Scenario &scenario);

}  // namespace cutriage::device_rules
