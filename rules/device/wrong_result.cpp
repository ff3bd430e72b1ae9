#include "rules/device/describe.h"

namespace cutriage::device_rules {
namespace {

void check(const Facts &, const Scenario &scenario, Findings &findings) {
  const WrongElement *wrong = sureWrongValue(scenario);
  if (!wrong || !scenario.device.needContiguous.empty()) return;
  if (const auto factor = scenario.device.commonFactor) {
    findings.push_back(findingAt(scenario, *wrong, Cause::WrongScale,
                                 "every element compared is " + numberText(*factor) +
                                     " times the reference's: " + describeWrongValue(scenario)));
    return;
  }
  findings.push_back(findingAt(
      scenario, *wrong, Cause::Unknown,
      llvm::formatv("{0} ({1} of {2} elements compared are wrong)", describeWrongValue(scenario),
                    scenario.device.wrongElements, scenario.device.comparedElements)));
}

const Registered rule{{
    .id = "wrong-result",
    .causes = {Cause::WrongScale, Cause::Unknown},
    .summary = "A thread computes another value than the reference",
    .why = "The analysis ran the thread on the task's own inputs, and its result is off by more "
           "than twice a tolerance of 1e-2. This shows that the kernel is wrong, not why: the "
           "cause is unknown unless one factor accounts for every element compared.",
    .wrong = "out[i] = x[i] / (1 + expf(x[i]));  // the task is x * sigmoid(x)",
    .right = "out[i] = x[i] / (1 + expf(-x[i]));",
    .checkScenario = exceptVariants<check>(),
}};

}  // namespace
}  // namespace cutriage::device_rules
