#include "rules/rule.h"

namespace cutriage {
namespace {

const Registered rule{{
    .id = "use-after-free",
    .hostFaults = {{HostFault::Kind::UseAfterFree, Cause::UseAfterFree}},
    .summary = "Memory or a stream is used after its end",
    .why = "A pointer does not keep its tensor alive. Once the tensor is gone PyTorch hands its "
           "memory to the next tensor of that size, and both then use it. The same goes for memory "
           "after cudaFree or free, and for a destroyed stream.",
    .wrong = "const float *a = x.contiguous().data_ptr<float>();",
    .right = "const auto dense = x.contiguous();\n"
             "const float *a = dense.data_ptr<float>();",
}};

}  // namespace
}  // namespace cutriage
