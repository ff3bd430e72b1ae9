#include "rules/rule.h"

namespace cutriage {
namespace {

const Registered rule{{
    .id = "copy-out-of-bounds",
    .hostFaults = {{HostFault::Kind::ConstantOverflow, Cause::ConstantOverflow},
                   {HostFault::Kind::CopyOutOfBounds, Cause::GlobalOutOfBounds}},
    .summary = "A copy or a memset reaches past the end of its buffer",
    .why = "CUDA refuses a range that leaves a __constant__ array or a cudaMalloc, and copies "
           "nothing; few callers look at its answer. It cannot see the end of a tensor or of host "
           "memory, so there the neighbours are read or overwritten.",
    .wrong =
        "__constant__ float weights[1024];\n"
        "cudaMemcpyToSymbol(weights, w.data_ptr<float>(), w.nbytes());  // w has 4096 elements",
    .right = "apply<<<blocks, 256>>>(x, w.data_ptr<float>());  // read them from global memory",
}};

}  // namespace
}  // namespace cutriage
