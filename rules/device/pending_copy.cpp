#include "rules/device/describe.h"
#include "rules/faults.h"

namespace cutriage::device_rules {
namespace {

void check(const Facts &, const Scenario &scenario, Findings &findings) {
  for (const Hazard &hazard : hazardsOf(scenario, Hazard::Kind::PendingCopy)) {
    if (!hazard.consumed) continue;
    findings.push_back(findingAt(
        scenario, hazard, causeOf(cuda::Fault::PendingCopy), true,
        llvm::formatv("{0} reads {1} before {2} has waited for its asynchronous copy on line {3}",
                      fullName(scenario, hazard), nameOf(hazard.element),
                      threadName(scenario.launchAt(hazard.step), *hazard.other),
                      hazard.other->pos.line)));
  }
}

const Registered rule{{
    .id = "pending-copy",
    .causes = {causeOf(cuda::Fault::PendingCopy)},
    .summary = "Shared memory is read before its asynchronous copy has arrived",
    .why =
        "A barrier does not wait for cp.async. The thread that started the copy must commit it "
        "and wait for its group, and only then may a barrier hand it to the others. A wait for "
        "N leaves the N newest groups pending. A bulk copy arrives with the phase of its mbarrier. "
        "It is reported only where the value is used.",
    .wrong = "__pipeline_memcpy_async(&tile[t], &x[i], sizeof(float));\n"
             "__pipeline_commit();\n"
             "__syncthreads();",
    .right = "__pipeline_memcpy_async(&tile[t], &x[i], sizeof(float));\n"
             "__pipeline_commit();\n"
             "__pipeline_wait_prior(0);\n"
             "__syncthreads();",
    .checkScenario = exceptVariants<check>(),
}};

}  // namespace
}  // namespace cutriage::device_rules
