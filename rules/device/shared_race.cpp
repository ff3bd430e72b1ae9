#include "rules/device/race_fixes.h"
#include "rules/device/races.h"
#include "rules/faults.h"

namespace cutriage::device_rules {
namespace {

void check(const Facts &facts, const Scenario &scenario, Findings &findings) {
  for (const Hazard &hazard : racesOf(scenario)) {
    if (hazard.element.space == MemorySpace::Global ||
        hazard.raceKind == cuda::RaceKind::WarpSynchronous)
      continue;
    const bool collides = hazard.raceKind == cuda::RaceKind::Collision;
    findings.push_back(findingAt(scenario, hazard,
                                 causeOf(cuda::faultOfRace(hazard.raceKind, hazard.element.space)),
                                 isHarmful(scenario, hazard), describeRace(scenario, hazard)));
    findings.back().fix =
        collides ? addAtomically(facts, hazard) : barrierBetween(facts, scenario, hazard);
  }
}

const Registered rule{{
    .id = "shared-race",
    .causes = {Cause::MissingBarrier, Cause::NonAtomicUpdate},
    .summary = "Two threads touch the same shared element with no barrier between them",
    .why = "Warps run in any order. A read may come before the write that it waits for, and the "
           "next iteration's write may come before the last one's read. Where threads write one "
           "element from the same statement, no barrier helps: use an atomic or a reduction. A "
           "racing read whose value nothing uses is a warning.",
    .wrong = "tile[threadIdx.x] = x[i];\n"
             "out[i] = tile[blockDim.x - 1 - threadIdx.x];",
    .right = "tile[threadIdx.x] = x[i];\n"
             "__syncthreads();\n"
             "out[i] = tile[blockDim.x - 1 - threadIdx.x];",
    .checkScenario = exceptVariants<check>(),
}};

}  // namespace
}  // namespace cutriage::device_rules
