#include "rules/device/describe.h"
#include "rules/faults.h"

namespace cutriage::device_rules {
namespace {

void check(const Facts &, const Scenario &scenario, Findings &findings) {
  for (const Hazard &hazard : hazardsOf(scenario, Hazard::Kind::LocalAtomic)) {
    findings.push_back(
        findingAt(scenario, hazard, causeOf(cuda::Fault::LocalAtomic), true,
                  llvm::formatv("{0} applies an atomic to {1}, which is its own variable",
                                fullName(scenario, hazard), hazard.element.array)));
  }
}

const Registered rule{{
    .id = "local-atomic",
    .causes = {Cause::WrongAddressSpace},
    .summary = "An atomic is applied to a thread's own variable",
    .why = "Atomics work on global and shared memory only. On a local variable the GPU faults.",
    .wrong = "float sum = 0;\natomicAdd(&sum, x[i]);",
    .right = "float sum = 0;\nsum += x[i];",
    .checkScenario = exceptVariants<check>(),
}};

}  // namespace
}  // namespace cutriage::device_rules
