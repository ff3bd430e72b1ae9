#include "rules/host/host_findings.h"

namespace cutriage {
namespace {

void check(const Facts &, const Scenario &scenario, Findings &findings) {
  reportFaults(scenario, HostFault::Kind::ArgumentCount, "interface.argument-count", findings);
  reportFaults(scenario, HostFault::Kind::ArgumentType, "interface.argument-type", findings);
  reportFaults(scenario, HostFault::Kind::NoneArgument, "interface.optional-argument", findings);
}

const Registered rule{{
    .id = "argument-mismatch",
    .causes = {"interface.argument-count", "interface.argument-type",
               "interface.optional-argument"},
    .summary = "The task's arguments do not fit the bound function",
    .why = "pybind11 raises a TypeError unless every argument converts to its parameter. It does "
           "not see C++ default values, does not turn None into an undefined tensor, and does not "
           "turn an int into a list or a tuple into an int. An optional that came as None has no "
           "value to take.",
    .wrong = "torch::Tensor forward(torch::Tensor x, torch::Tensor bias);  // the task passes None",
    .right = "torch::Tensor forward(torch::Tensor x, std::optional<torch::Tensor> bias);",
    .checkScenario = check,
}};

}  // namespace
}  // namespace cutriage
