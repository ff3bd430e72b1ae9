#include "rules/device/describe.h"
#include "rules/faults.h"

namespace cutriage::device_rules {
namespace {

void check(const Facts &, const Scenario &scenario, Findings &findings) {
  for (const Hazard &hazard : hazardsOf(scenario, Hazard::Kind::EndlessLoop)) {
    findings.push_back(findingAt(
        scenario, hazard, causeOf(cuda::Fault::EndlessLoop), true,
        fullName(scenario, hazard) + " never leaves this loop: its condition stops changing"));
  }
}

const Registered rule{{
    .id = "endless-loop",
    .causes = {Cause::EndlessLoop},
    .summary = "A loop cannot end",
    .why = "An iteration leaves everything that its condition depends on as it was, so the kernel "
           "hangs.",
    .wrong = "for (int s = 16; s >= 0; s /= 2) v += __shfl_down_sync(0xffffffff, v, s);",
    .right = "for (int s = 16; s > 0; s /= 2) v += __shfl_down_sync(0xffffffff, v, s);",
    .checkScenario = exceptVariants<check>(),
}};

}  // namespace
}  // namespace cutriage::device_rules
