#include "rules/blame.h"
#include "rules/device/describe.h"

namespace cutriage::device_rules {
namespace {

/// A kernel that computes may leave its input as it was by mistake, as with a slope of 1.
bool onlyCopies(const Scenario &scenario) {
  return std::ranges::none_of(scenario.device.launches, &LaunchFacts::computes);
}

void check(const Facts &facts, const Scenario &scenario, Findings &findings) {
  const WrongElement *wrong = sureWrongValue(scenario);
  if (!wrong || !scenario.device.needContiguous.empty()) return;
  if (const auto copied = scenario.device.copiedArgument; copied && onlyCopies(scenario)) {
    findings.push_back(findingAt(scenario, *wrong, Cause::Placeholder,
                                 "every element compared is a copy of " +
                                     scenario.host.program.buffers[*copied].name +
                                     "'s: " + describeWrongValue(scenario)));
    return;
  }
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
  for (const ModuleFacts::Kernel &kernel : facts.module.kernels)
    if (!kernel.referenced) relate(findings.back(), kernel.pos, "nothing launches " + kernel.name);
}

const Registered rule{{
    .id = "wrong-result",
    .causes = {Cause::WrongScale, Cause::Placeholder, Cause::WrongIndex, Cause::PartialReduction,
               Cause::MissingBroadcast, Cause::MergedOutputs, Cause::MissingOperation,
               Cause::StepOrder, Cause::WrongFormula, Cause::Approximation, Cause::IgnoredParameter,
               Cause::MishandledParameter, Cause::Layout, Cause::Overflow, Cause::NarrowAccumulator,
               Cause::Rounding, Cause::Unknown},
    .summary = "A thread computes another value than the reference",
    .why =
        "The analysis ran the thread on the task's own inputs, and its result is off by more "
        "than twice a tolerance of 1e-2. The debugger then follows that element back, and names "
        "the line and the mistake where it is sure. Else the cause is unknown, unless one factor "
        "accounts for every element compared, or the kernels only copy an argument.",
    .wrong = "out[i] = x[i] / (1 + expf(x[i]));  // the task is x * sigmoid(x)",
    .right = "out[i] = x[i] / (1 + expf(-x[i]));",
    .checkScenario = exceptVariants<check>(),
}};

}  // namespace
}  // namespace cutriage::device_rules
