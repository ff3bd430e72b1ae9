#include "rules/host/host_findings.h"

namespace cutriage {
namespace {

void check(const Facts &, const Scenario &scenario, Findings &findings) {
  reportFaults(scenario, HostFault::Kind::DivisionByZero, "numeric.integer-arithmetic", findings);
  reportFaults(scenario, HostFault::Kind::OutOfBounds, "memory.local-out-of-bounds", findings);
  reportFaults(scenario, HostFault::Kind::Uninitialized, "memory.uninitialized-read", findings);
}

const Registered rule{{
    .id = "host-undefined-behavior",
    .causes = {"numeric.integer-arithmetic", "memory.local-out-of-bounds",
               "memory.uninitialized-read"},
    .summary = "Host code divides by zero, leaves an array, or uses a variable that has no value",
    .why =
        "An integer division by zero or a null pointer kills the process. sizes()[i] and a "
        "vector's operator[] check nothing, so an index past the end overwrites or reads whatever "
        "lies there. Garbage that is read is an error once it sizes a launch or a tensor.",
    .wrong = "const int per_warp = n / (threads / 32);  // threads is 16",
    .right = "const int per_warp = n / ((threads + 31) / 32);",
    .checkScenario = check,
}};

}  // namespace
}  // namespace cutriage
