#include "rules/host/host_findings.h"

namespace cutriage {
namespace {

void check(const Facts &, const Scenario &scenario, Findings &findings) {
  reportFaults(scenario, HostFault::Kind::ConstantOverflow, "memory.constant-overflow", findings);
  reportFaults(scenario, HostFault::Kind::CopyOutOfBounds, "memory.global-out-of-bounds", findings);
}

const Registered rule{{
    .id = "copy-out-of-bounds",
    .causes = {"memory.constant-overflow", "memory.global-out-of-bounds"},
    .summary = "A copy or a memset reaches past the end of its buffer",
    .why = "CUDA refuses a range that leaves a __constant__ array or a cudaMalloc, and copies "
           "nothing; few callers look at its answer. It cannot see the end of a tensor or of host "
           "memory, so there the neighbours are read or overwritten.",
    .wrong =
        "__constant__ float weights[1024];\n"
        "cudaMemcpyToSymbol(weights, w.data_ptr<float>(), w.nbytes());  // w has 4096 elements",
    .right = "apply<<<blocks, 256>>>(x, w.data_ptr<float>());  // read them from global memory",
    .checkScenario = check,
}};

}  // namespace
}  // namespace cutriage
