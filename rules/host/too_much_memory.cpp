#include "rules/rule.h"

namespace cutriage {
namespace {

const Registered rule{{
    .id = "too-much-memory",
    .hostFaults = {{HostFault::Kind::OutOfMemory, Cause::TooMuchMemory}},
    .summary = "The call allocates more than the GPU has",
    .why = "The tensors and cudaMalloc buffers that are alive at once exceed the memory of the "
           "GPU, 80 GiB on an "
           "H100. The usual reason is a workspace with one dimension too many, or a negative size.",
    .wrong = "auto products = torch::empty({m, n, k}, a.options());",
    .right = "auto sums = torch::empty({m, n}, a.options());",
}};

}  // namespace
}  // namespace cutriage
