#include "rules/host/host_findings.h"

namespace cutriage {
namespace {

void check(const Facts &, const Scenario &scenario, Findings &findings) {
  reportFaults(scenario, HostFault::Kind::WrongMemorySpace, "memory.host-device-pointer", findings);
}

const Registered rule{{
    .id = "wrong-memory-space",
    .causes = {"memory.host-device-pointer"},
    .summary = "Host code mixes up host memory and device memory",
    .why = "The CPU cannot read or write through a pointer to device memory: the process crashes. "
           "CUDA in turn refuses host memory where it is told to expect device memory, and a "
           "pointer where it needs a __constant__ variable itself.",
    .wrong = "const float scale = s.data_ptr<float>()[0];",
    .right = "const float scale = s.item<float>();",
    .checkScenario = check,
}};

}  // namespace
}  // namespace cutriage
