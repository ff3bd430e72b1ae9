#include "rules/rule.h"

namespace cutriage {
namespace {

const Registered rule{{
    .id = "argument-mismatch",
    .hostFaults = {{HostFault::Kind::ArgumentCount, Cause::ArgumentCount},
                   {HostFault::Kind::ArgumentType, Cause::ArgumentType},
                   {HostFault::Kind::NoneArgument, Cause::OptionalArgument}},
    .summary = "The task's arguments do not fit the bound function",
    .why = "pybind11 raises a TypeError unless every argument converts to its parameter. It does "
           "not see C++ default values, does not turn None into an undefined tensor, and does not "
           "turn an int into a list or a tuple into an int. An optional that came as None has no "
           "value to take.",
    .wrong = "torch::Tensor forward(torch::Tensor x, torch::Tensor bias);  // the task passes None",
    .right = "torch::Tensor forward(torch::Tensor x, std::optional<torch::Tensor> bias);",
}};

}  // namespace
}  // namespace cutriage
