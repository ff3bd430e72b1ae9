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

const Launch &launchAt(const Scenario &scenario, unsigned step);

/// "thread 255", or "thread (3,1,0)" in a block of several dimensions.
std::string threadName(const Launch &launch, const ThreadEvent &event);
/// "block 63, thread 255"
std::string fullName(const Launch &launch, const ThreadEvent &event);
/// "reads", "writes" or "atomically updates"
const char *verbOf(const ThreadEvent &event);
/// "out[16384]"
std::string nameOf(const Element &element);
std::string numberText(double number);

/// A finding at the hazard, with its threads and its element as the witness.
Finding findingAt(const Scenario &scenario, const Hazard &hazard, std::string cause, bool isError,
                  std::string message);
Finding findingAt(const Scenario &scenario, const WrongElement &wrong, std::string cause,
                  std::string message);

/// "thread 0 reads tile[1] while thread 1 writes it on line 7"
std::string describeRace(const Scenario &scenario, const Hazard &race);
/// "block 0, thread 3 writes 1.5 to out[3], where the reference has 2"
std::string describeWrongValue(const Scenario &scenario);

/// Each pair of lines once, seen from the later of the two where both orders were met.
std::vector<Hazard> racesOf(const Scenario &scenario);
/// The race is one of two threads that write an element from the same statement, or part of one.
bool writesCollide(const Scenario &scenario, const Hazard &race);
/// The race would go if the lanes of a warp ran in lockstep.
bool isWarpSynchronous(const Scenario &scenario, const Hazard &race);

/// False where the only thing at stake is a read whose value nothing uses.
bool isHarmful(const Scenario &scenario, const Hazard &race);

/// The wrong value, unless the order in which the analysis ran racing threads may have caused it.
const WrongElement *sureWrongValue(const Scenario &scenario);

}  // namespace cutriage::device_rules
