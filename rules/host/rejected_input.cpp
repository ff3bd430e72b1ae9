#include "rules/rule.h"

namespace cutriage {
namespace {

void check(const Facts &, const Scenario &scenario, Findings &findings) {
  if (scenario.basis != Scenario::Basis::Task) return;
  reportFaults(scenario, HostFault::Kind::Rejected, Cause::RejectsValidInput, findings);
}

const Registered rule{{
    .id = "rejected-input",
    .causes = {Cause::RejectsValidInput},
    .summary = "A check in the host code refuses the task's own input",
    .why = "A TORCH_CHECK, an assert, a throw or a dispatch macro ends the call before it gives a "
           "result. Refusing other inputs is good practice, and is not reported.",
    .wrong = "TORCH_CHECK(x.size(1) <= 1024, \"row too long\");  // the task has rows of 4096",
    .right = "TORCH_CHECK(x.dim() == 2, \"x must be a matrix\");  // and loop over the row in the "
             "kernel",
    .checkScenario = check,
}};

}  // namespace
}  // namespace cutriage
