#include "rules/host/host_findings.h"

namespace cutriage {
namespace {

void check(const Facts &, const Scenario &scenario, Findings &findings) {
  reportFaults(scenario, HostFault::Kind::UseAfterFree, "memory.use-after-free", findings);
}

const Registered rule{{
    .id = "use-after-free",
    .causes = {"memory.use-after-free"},
    .summary = "Memory or a stream is used after its end",
    .why = "A pointer does not keep its tensor alive. Once the tensor is gone PyTorch hands its "
           "memory to the next tensor of that size, and both then use it. The same goes for memory "
           "after cudaFree or free, and for a destroyed stream.",
    .wrong = "const float *a = x.contiguous().data_ptr<float>();",
    .right = "const auto dense = x.contiguous();\n"
             "const float *a = dense.data_ptr<float>();",
    .checkScenario = check,
}};

}  // namespace
}  // namespace cutriage
