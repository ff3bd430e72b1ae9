#include "rules/device/describe.h"

namespace cutriage::device_rules {
namespace {

using Change = TaskCall::Change;

/// The errors that the scenario would have if it were the task's own, those with a cause first.
Findings faultsOf(const Facts &facts, const Scenario &scenario) {
  Findings faults;
  for (const Check check : faultChecks()) check(facts, scenario, faults);
  std::erase_if(faults, [](const Finding &fault) { return fault.severity != Severity::Error; });
  std::ranges::sort(faults, {}, [](const Finding &fault) {
    return std::tuple(fault.cause == Cause::Unknown, fault.pos, fault.message);
  });
  return faults;
}

/// Whether the kernel is right at the small round sizes of the other variants, if they tell.
std::optional<bool> isRightAtRoundSizes(const Facts &facts) {
  std::optional<bool> right;
  for (const Scenario &scenario : facts.scenarios) {
    if (scenario.call.change != Change::Layout && scenario.call.change != Change::DType) continue;
    if (!faultsOf(facts, scenario).empty()) {
      right = false;
    } else if (!scenario.device.launches.empty()) {
      return true;
    }
  }
  return right;
}

void check(const Facts &facts, Findings &findings) {
  const auto failsIn = [&](Change change) -> std::optional<Finding> {
    for (const Scenario &scenario : facts.scenarios) {
      if (scenario.call.change != change) continue;
      Findings faults = faultsOf(facts, scenario);
      if (faults.empty()) continue;
      Finding &fault = faults.front();
      fault.severity = Severity::Warning;
      fault.message = scenario.call.difference + ", " + fault.message;
      fault.fix.reset();
      return fault;
    }
    return std::nullopt;
  };
  // What is wrong already, or was not followed, at the task's sizes says nothing about others.
  if (facts.scenarios.empty() || facts.scenarios.front().device.launches.empty() ||
      failsIn(Change::None)) {
    return;
  }
  if (auto fault = failsIn(Change::Size)) {
    const auto right = isRightAtRoundSizes(facts);
    // A wrong value depends on the size only if it is known to be right at some size.
    const bool unexplained =
        (fault->cause == Cause::Unknown || fault->cause == Cause::WrongScale) && right != true &&
        facts.scenarios.front().device.comparedElements == 0;
    if (fault->cause != Cause::PowerOfTwo) {
      fault->cause = unexplained || !right ? Cause::Unknown
                     : *right              ? Cause::Divisibility
                                           : Cause::HardCodedSize;
    }
    findings.push_back(std::move(*fault));
  } else if (auto other = failsIn(Change::DType); other && !failsIn(Change::Layout)) {
    other->cause = Cause::Dtype;
    other->forOtherCallers = true;
    findings.push_back(std::move(*other));
  }
}

const Registered rule{{
    .id = "shape-assumption",
    .causes = {Cause::Divisibility, Cause::PowerOfTwo, Cause::HardCodedSize, Cause::Dtype,
               Cause::Unknown},
    .summary = "The device code is right for the task's tensors and wrong for others that the "
               "reference accepts",
    .why = "The kernel is analysed again at small odd sizes, at small round sizes and in another "
           "dtype. If only the odd sizes fail, it assumes that a size divides evenly. If the round "
           "ones fail too, a size is built into it. A check in the host code that refuses such "
           "inputs silences this.",
    .wrong = "add<<<n / 256, 256>>>(out, a, b);",
    .right = "add<<<(n + 255) / 256, 256>>>(out, a, b, n);  // with `if (i < n)` in the kernel",
    .checkFile = check,
}};

}  // namespace
}  // namespace cutriage::device_rules
