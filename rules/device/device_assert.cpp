#include "rules/device/describe.h"
#include "rules/faults.h"

namespace cutriage::device_rules {
namespace {

void check(const Facts &, const Scenario &scenario, Findings &findings) {
  for (const Hazard &hazard : hazardsOf(scenario, Hazard::Kind::Trap)) {
    findings.push_back(findingAt(scenario, hazard, causeOf(cuda::Fault::FailedAssertion), true,
                                 fullName(scenario, hazard) + " fails this assertion"));
  }
}

const Registered rule{{
    .id = "device-assert",
    .causes = {Cause::RejectsValidInput},
    .summary = "An assertion in device code fails",
    .why = "A failed assert or a trap ends the launch and leaves the CUDA context unusable.",
    .wrong = "assert(cols <= 1024);  // the task has 4096\n"
             "sum = x[threadIdx.x];",
    .right = "for (int c = threadIdx.x; c < cols; c += blockDim.x) sum += x[c];",
    .checkScenario = exceptVariants<check>(),
}};

}  // namespace
}  // namespace cutriage::device_rules
