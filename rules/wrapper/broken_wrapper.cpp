// Its findings come from lint/candidate, as Facts describe only CUDA.
#include "rules/rule.h"

namespace cutriage {
namespace {

const Registered rule{{
    .id = "broken-wrapper",
    .causes = {Cause::NoCode, Cause::PythonSyntax, Cause::MissingModel, Cause::PythonException,
               Cause::LoadInlineArguments, Cause::ConstructorSignature, Cause::MissingBinding,
               Cause::MissingInclude, Cause::UndeclaredName, Cause::UnresolvedSymbol},
    .summary = "A candidate's Python, or its use of `load_inline`, fails",
    .why = "A KernelBench candidate must be valid Python that defines a `ModelNew` with the task's "
           "constructor. `load_inline` builds two files: g++ gets `cpp_sources` and a binding for "
           "each name in `functions`, and nvcc gets `cuda_sources`. So each such function must be "
           "declared in the first just as it is defined in the second.",
    .wrong = "load_inline(\"relu\", cpp_sources=\"\", cuda_sources=source, functions=[\"relu\"])",
    .right = "load_inline(\"relu\", cpp_sources=\"torch::Tensor relu(torch::Tensor x);\",\n"
             "            cuda_sources=source, functions=[\"relu\"])",
}};

}  // namespace
}  // namespace cutriage
