#include "rules/rule.h"

namespace cutriage {
namespace {

const Registered rule{{
    .id = "size-overflow",
    .hostFaults = {{HostFault::Kind::Overflow, Cause::IndexOverflow}},
    .summary = "A size in the host code does not fit 32 bits",
    .why =
        "Sizes are 64-bit numbers. A product of ints, or a size stored in an int, wraps at 2^31, "
        "and the launch, the kernel or the allocation then gets another number. It is an error at "
        "the task's sizes; otherwise a warning gives the smallest input that overflows.",
    .wrong = "const int n = x.numel();",
    .right = "const int64_t n = x.numel();  // and int64_t in the kernel",
}};

}  // namespace
}  // namespace cutriage
