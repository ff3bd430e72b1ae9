#include "rules/device/describe.h"

namespace cutriage::device_rules {
namespace {

void check(const Facts &, const Scenario &scenario, Findings &findings) {
  const auto &hole = scenario.device.unwritten;
  if (!hole) return;
  const std::string left = hole->value
                               ? "it stays " + numberText(*hole->value) +
                                     " where the reference has " + numberText(*hole->expected)
                               : "it stays uninitialized";
  findings.push_back(findingAt(scenario, *hole, Cause::IncompleteCoverage,
                               "no thread writes " + nameOf(hole->element) + ", so " + left));
}

const Registered rule{{
    .id = "unwritten-output",
    .causes = {Cause::IncompleteCoverage},
    .summary = "No thread writes an element of the result",
    .why = "The element keeps what the allocation held. For torch::zeros it is reported only where "
           "the reference has another value.",
    .wrong = "fill<<<n / 256, 256>>>(out, n);",
    .right = "fill<<<(n + 255) / 256, 256>>>(out, n);",
    .checkScenario = exceptVariants<check>(),
}};

}  // namespace
}  // namespace cutriage::device_rules
