#include <algorithm>

#include "rules/rule.h"

namespace cutriage {
namespace {

void check(const Facts &, const Scenario &scenario, Findings &findings) {
  reportFaults(scenario, HostFault::Kind::Overflow, Cause::IndexOverflow, findings);
  for (Finding &finding : findings)
    finding.forOtherCallers =
        finding.severity != Severity::Error &&
        std::ranges::count(finding.witness, "smallest_size", &Witness::value_type::first) != 0;
}

const Registered rule{{
    .id = "size-overflow",
    .causes = {Cause::IndexOverflow},
    .summary = "A size in the host code does not fit 32 bits",
    .why =
        "Sizes are 64-bit numbers. A product of ints, or a size stored in an int, wraps at 2^31, "
        "and the launch, the kernel or the allocation then gets another number. It is an error at "
        "the task's sizes; otherwise a note gives the smallest input that overflows.",
    .wrong = "const int n = x.numel();",
    .right = "const int64_t n = x.numel();  // and int64_t in the kernel",
    .checkScenario = check,
}};

}  // namespace
}  // namespace cutriage
