#include "rules/device/race_fixes.h"
#include "rules/device/races.h"
#include "rules/faults.h"

namespace cutriage::device_rules {
namespace {

void check(const Facts &facts, const Scenario &scenario, Findings &findings) {
  for (const Hazard &hazard : racesOf(scenario)) {
    if (hazard.element.space != MemorySpace::Global ||
        hazard.raceKind == cuda::RaceKind::WarpSynchronous)
      continue;
    const bool needsBarrier = hazard.raceKind == cuda::RaceKind::MissingBarrier;
    findings.push_back(findingAt(scenario, hazard,
                                 causeOf(cuda::faultOfRace(hazard.raceKind, hazard.element.space)),
                                 isHarmful(scenario, hazard), describeRace(scenario, hazard)));
    findings.back().fix =
        needsBarrier ? barrierBetween(facts, scenario, hazard) : addAtomically(facts, hazard);
  }
}

const Registered rule{{
    .id = "global-race",
    .causes = {Cause::GlobalRace, Cause::MissingBarrier},
    .summary = "Two threads touch the same global element in no fixed order",
    .why = "Blocks run in any order and __syncthreads() does not reach across them, so an update "
           "that is not atomic can be lost, and a value set by one block may not be there for "
           "another. Writes of the same value do not count.",
    .wrong = "if (threadIdx.x == 0) *total += partial;",
    .right = "if (threadIdx.x == 0) atomicAdd(total, partial);",
    .checkScenario = exceptVariants<check>(),
}};

}  // namespace
}  // namespace cutriage::device_rules
