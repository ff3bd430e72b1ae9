#include "rules/device/races.h"
#include "rules/faults.h"

namespace cutriage::device_rules {
namespace {

bool hasConsequence(const Scenario &scenario, const Hazard &divergence) {
  return std::ranges::any_of(scenario.device.hazards, [&](const Hazard &hazard) {
    if (hazard.step != divergence.step || hazard.element.space == MemorySpace::Global) return false;
    if (hazard.kind == Hazard::Kind::Uninitialized) {
      return hazard.consumed && hazard.element.space != MemorySpace::Local &&
             hazard.event.block == divergence.event.block;
    }
    return hazard.kind == Hazard::Kind::Race && divergence.kind == Hazard::Kind::SplitBarrier &&
           hazard.raceKind != cuda::RaceKind::WarpSynchronous;
  });
}

/// Empty for a hazard of another rule.
std::string whatOtherDoes(const Hazard &hazard) {
  switch (hazard.kind) {
    case Hazard::Kind::ExitBeforeBarrier:
      return "has returned";
    case Hazard::Kind::SplitBarrier:
      return "waits at the one on line " + std::to_string(hazard.other->pos.line);
    case Hazard::Kind::StaggeredBarrier:
      return "reaches it in another iteration";
    default:
      return "";
  }
}

void check(const Facts &, const Scenario &scenario, Findings &findings) {
  for (const Hazard &hazard : scenario.device.hazards) {
    const std::string other = whatOtherDoes(hazard);
    if (other.empty()) continue;
    const Launch &launch = scenario.launchAt(hazard.step);
    const bool splitsWarp = hazard.sameWarp && hazard.kind != Hazard::Kind::ExitBeforeBarrier;
    findings.push_back(findingAt(
        scenario, hazard, causeOf(cuda::Fault::DivergentBarrier),
        splitsWarp || hasConsequence(scenario, hazard),
        llvm::formatv("{0} waits at this barrier while {1} {2}", fullName(launch, hazard.event),
                      threadName(launch, *hazard.other), other)));
  }
}

const Registered rule{{
    .id = "divergent-barrier",
    .causes = {Cause::DivergentBarrier},
    .summary = "Not every thread of a block reaches a barrier",
    .why = "CUDA leaves this undefined. Today's GPUs stop waiting for threads that have returned "
           "and pair any barrier with any other, so it is a warning unless the lanes of one warp "
           "wait at different barriers, which can hang, or the launch also shows a race or reads "
           "shared memory that the missing threads would have filled. One barrier in different "
           "iterations of a counted loop counts as two, as the compiler may unroll it.",
    .wrong = "if (i >= n) return;\n"
             "tile[threadIdx.x] = x[i];\n"
             "__syncthreads();",
    .right = "tile[threadIdx.x] = i < n ? x[i] : 0;\n"
             "__syncthreads();\n"
             "if (i >= n) return;",
    .checkScenario = exceptVariants<check>(),
}};

}  // namespace
}  // namespace cutriage::device_rules
