#include "rules/device/races.h"
#include "rules/faults.h"
#include "rules/source_text.h"

namespace cutriage::device_rules {
namespace {

/// A read that comes too early is the race's to report.
bool isWrittenLate(const Scenario &scenario, const Hazard &read) {
  return std::ranges::any_of(hazardsOf(scenario, Hazard::Kind::Race), [&](const Hazard &race) {
    return race.step == read.step && race.element.array == read.element.array &&
           race.raceKind != cuda::RaceKind::Collision &&
           (race.event.action == ThreadEvent::Action::Write ||
            race.other->action == ThreadEvent::Action::Write);
  });
}

void check(const Facts &facts, const Scenario &scenario, Findings &findings) {
  for (const Hazard &hazard : hazardsOf(scenario, Hazard::Kind::Uninitialized)) {
    if (!hazard.consumed || isWrittenLate(scenario, hazard)) continue;
    const std::string who = fullName(scenario, hazard);
    findings.push_back(findingAt(scenario, hazard, causeOf(cuda::Fault::Unwritten), true,
                                 hazard.element.array.empty()
                                     ? who + " uses a variable that was given no value"
                                     : llvm::formatv("{0} {1} {2}, which nothing has written", who,
                                                     verbOf(hazard.event), nameOf(hazard.element))
                                           .str()));
    // Zero is the right start for what is only added to.
    if (hazard.element.buffer && hazard.event.adds) {
      findings.back().fix = rewriteAt(facts, Rewrite::Kind::AllocateZeros,
                                      scenario.host.program.buffers[*hazard.element.buffer].pos);
    }
  }
}

const Registered rule{{
    .id = "uninitialized-read",
    .causes = {Cause::UninitializedRead},
    .summary = "A value that nothing has written reaches a result",
    .why = "Shared memory, local variables and torch::empty hold whatever was there before. That "
           "is often zero in a first test and seldom later. It is reported only where the value is "
           "stored to global memory, or chooses an address or a branch.",
    .wrong = "auto total = torch::empty({1}, x.options());  // the kernel adds to it",
    .right = "auto total = torch::zeros({1}, x.options());",
    .checkScenario = exceptVariants<check>(),
}};

}  // namespace
}  // namespace cutriage::device_rules
