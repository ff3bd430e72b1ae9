#include "rules/host/host_findings.h"

namespace cutriage {
namespace {

void check(const Facts &, const Scenario &scenario, Findings &findings) {
  reportFaults(scenario, HostFault::Kind::DivisionByZero, "numeric.integer-arithmetic", findings);
  reportFaults(scenario, HostFault::Kind::OutOfBounds, "memory.local-out-of-bounds", findings);
}

const Registered rule{{
    .id = "host-crash",
    .causes = {"numeric.integer-arithmetic", "memory.local-out-of-bounds"},
    .summary = "Host code divides by zero or indexes past the end of an array",
    .why = "An integer division by zero or a null pointer kills the process. sizes()[i] and a "
           "vector's operator[] check nothing, so an index past the end reads whatever lies there, "
           "which is a warning, or overwrites it, which is an error.",
    .wrong = "const int per_warp = n / (threads / 32);  // threads is 16",
    .right = "const int per_warp = n / ((threads + 31) / 32);",
    .checkScenario = check,
}};

}  // namespace
}  // namespace cutriage
