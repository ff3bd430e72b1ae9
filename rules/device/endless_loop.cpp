#include "rules/device/describe.h"
#include "rules/faults.h"

namespace cutriage::device_rules {
namespace {

void check(const Facts &, const Scenario &scenario, Findings &findings) {
  for (const Hazard &hazard : hazardsOf(scenario, Hazard::Kind::EndlessLoop)) {
    if (!hazard.element.array.empty()) {
      findings.push_back(findingAt(
          scenario, hazard, causeOf(cuda::Fault::EndlessWait), true,
          llvm::formatv("{0} waits for a phase of the mbarrier at {1} that no thread will complete",
                        fullName(scenario, hazard), nameOf(hazard.element))));
      continue;
    }
    findings.push_back(findingAt(
        scenario, hazard, causeOf(cuda::Fault::EndlessLoop), true,
        fullName(scenario, hazard) + " never leaves this loop: its condition stops changing"));
  }
}

const Registered rule{{
    .id = "endless-loop",
    .causes = {Cause::EndlessLoop, Cause::Deadlock},
    .summary = "A loop or a wait cannot end",
    .why = "An iteration leaves everything that its condition depends on as it was, so the kernel "
           "hangs. So does a wait for an mbarrier that lacks an arrival or some of its expected "
           "bytes, "
           "or that is given the wrong parity.",
    .wrong = "for (int s = 16; s >= 0; s /= 2) v += __shfl_down_sync(0xffffffff, v, s);",
    .right = "for (int s = 16; s > 0; s /= 2) v += __shfl_down_sync(0xffffffff, v, s);",
    .checkScenario = exceptVariants<check>(),
}};

}  // namespace
}  // namespace cutriage::device_rules
