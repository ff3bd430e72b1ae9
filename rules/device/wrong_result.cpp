#include "rules/device/describe.h"

namespace cutriage::device_rules {
namespace {

void check(const Facts &, const Scenario &scenario, Findings &findings) {
  const WrongElement *wrong = sureWrongValue(scenario);
  if (!wrong || !scenario.device.needContiguous.empty()) return;
  findings.push_back(findingAt(
      scenario, *wrong, "unknown",
      llvm::formatv("{0} ({1} of {2} elements compared are wrong)", describeWrongValue(scenario),
                    scenario.device.wrongElements, scenario.device.comparedElements)));
}

const Registered rule{{
    .id = "wrong-result",
    .causes = {"unknown"},
    .summary = "A thread computes another value than the reference",
    .why = "The analysis ran the thread on the task's own inputs, and its result is off by more "
           "than twice a tolerance of 1e-2. This shows that the kernel is wrong, not why: the "
           "cause stays unknown unless another finding names it.",
    .wrong = "out[i] = x[i] / (1 + expf(x[i]));  // the task is x * sigmoid(x)",
    .right = "out[i] = x[i] / (1 + expf(-x[i]));",
    .checkScenario = exceptVariants<check>(),
}};

}  // namespace
}  // namespace cutriage::device_rules
