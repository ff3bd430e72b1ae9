#include "rules/device/describe.h"
#include "rules/faults.h"

namespace cutriage::device_rules {
namespace {

void check(const Facts &, const Scenario &scenario, Findings &findings) {
  for (const Hazard &hazard : hazardsOf(scenario, Hazard::Kind::StrandedWarp)) {
    const Launch &launch = scenario.launchAt(hazard.step);
    findings.push_back(findingAt(
        scenario, hazard, causeOf(cuda::Fault::EndlessWait), true,
        llvm::formatv(
            "{0} waits here, with the mask {1:x}, for {2}, which waits at the barrier on line {3}",
            fullName(launch, hazard.event), hazard.number, threadName(launch, *hazard.other),
            hazard.other->pos.line)));
  }
  for (const Hazard &hazard : hazardsOf(scenario, Hazard::Kind::AbsentLane)) {
    if (!hazard.consumed) continue;
    findings.push_back(findingAt(
        scenario, hazard, causeOf(cuda::Fault::AbsentLane), false,
        llvm::formatv("{0} uses a value from lane {1}, which takes no part in this shuffle",
                      fullName(scenario, hazard), hazard.number)));
  }
  for (const Hazard &hazard : hazardsOf(scenario, Hazard::Kind::OutsideMask)) {
    findings.push_back(
        findingAt(scenario, hazard, causeOf(cuda::Fault::OutsideMask), false,
                  llvm::formatv("{0} comes here with the mask {1:x}, which leaves it out",
                                fullName(scenario, hazard), hazard.number)));
  }
}

const Registered rule{{
    .id = "shuffle-mask",
    .causes = {Cause::ShuffleMask, Cause::Deadlock},
    .summary = "A warp operation counts on lanes that take no part in it",
    .why = "It waits for every lane that its mask names, for ever if one of them stands at "
           "__syncthreads(). A value read from a lane that is not there is undefined; it is often "
           "0, so that is a warning. So is a lane that its own mask leaves out.",
    .wrong = "if (tid < 8) v += __shfl_down_sync(0xffffffff, v, 4);\n"
             "__syncthreads();",
    .right = "if (tid < 32) v += __shfl_down_sync(0xffffffff, tid < 8 ? v : 0, 4);\n"
             "__syncthreads();",
    .checkScenario = exceptVariants<check>(),
}};

}  // namespace
}  // namespace cutriage::device_rules
