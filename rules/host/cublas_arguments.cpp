#include "rules/rule.h"

namespace cutriage {
namespace {

const Registered rule{{
    .id = "cublas-arguments",
    .hostFaults = {{HostFault::Kind::MatrixOutOfBounds, Cause::GlobalOutOfBounds},
                   {HostFault::Kind::MatrixLayout, Cause::Layout},
                   {HostFault::Kind::MatrixType, Cause::Dtype}},
    .summary = "A matrix product of cuBLAS does not fit its buffers, or is refused",
    .why = "cuBLAS sees a row-major tensor as its transpose. With a wrong transposition, size or "
           "leading dimension it reads or writes past a tensor's end, which it cannot see. It "
           "refuses a leading dimension that is too small and types that do not go together, and "
           "then leaves the result unwritten. It reads alpha and beta as the compute type.",
    .wrong =
        "// y = x w^T, where x is M x K and w is N x K\n"
        "cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, N, M, K, &one, w, K, x, K, &zero, y, N);",
    .right =
        "cublasSgemm(handle, CUBLAS_OP_T, CUBLAS_OP_N, N, M, K, &one, w, K, x, K, &zero, y, N);",
}};

}  // namespace
}  // namespace cutriage
