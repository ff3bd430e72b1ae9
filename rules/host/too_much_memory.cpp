#include "rules/host/host_findings.h"

namespace cutriage {
namespace {

void check(const Facts &, const Scenario &scenario, Findings &findings) {
  reportFaults(scenario, HostFault::Kind::OutOfMemory, "memory.too-much-memory", findings);
}

const Registered rule{{
    .id = "too-much-memory",
    .causes = {"memory.too-much-memory"},
    .summary = "The call allocates more than the GPU has",
    .why = "The tensors and cudaMalloc buffers that are alive at once exceed the memory of the "
           "GPU, 80 GiB on an "
           "H100. The usual reason is a workspace with one dimension too many, or a negative size.",
    .wrong = "auto products = torch::empty({m, n, k}, a.options());",
    .right = "auto sums = torch::empty({m, n}, a.options());",
    .checkScenario = check,
}};

}  // namespace
}  // namespace cutriage
