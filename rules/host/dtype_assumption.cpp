#include "rules/rule.h"

namespace cutriage {
namespace {

const Registered rule{{
    .id = "dtype-assumption",
    .hostFaults = {{HostFault::Kind::WrongDType, Cause::Dtype}},
    .summary = "The code takes a tensor for another dtype than it has",
    .why = "data_ptr<T>() throws unless the tensor holds T, and a cast of the untyped pointer "
           "reads the wrong numbers without a word. Dispatch on the dtype, or refuse the others "
           "with a check that says so.",
    .wrong = "scale<<<blocks, 256>>>(x.data_ptr<float>(), n);",
    .right = "TORCH_CHECK(x.scalar_type() == torch::kFloat32, \"x must be float32\");\n"
             "scale<<<blocks, 256>>>(x.data_ptr<float>(), n);",
}};

}  // namespace
}  // namespace cutriage
