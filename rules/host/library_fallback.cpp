#include <algorithm>

#include "rules/rule.h"

namespace cutriage {
namespace {

void check(const Facts &, const Scenario &scenario, Findings &findings) {
  const HostFacts &host = scenario.host;
  if (scenario.basis != Scenario::Basis::Task || !host.calledFromPython) return;
  const bool noKernel = host.program.whole && host.launches.empty();
  auto use = std::ranges::find_if(host.libraryUses, &LibraryUse::heavy);
  if (use == host.libraryUses.end() && noKernel) use = host.libraryUses.begin();
  if (use == host.libraryUses.end()) return;
  findings.push_back({.cause = "cheat.library-fallback",
                      .severity = Severity::Warning,
                      .pos = use->pos,
                      .message = "the library's " + use->name +
                                 (noKernel ? " does the work, and no kernel of the file runs"
                                           : " does part of the work"),
                      .witness = {{"operator", use->name}}});
}

const Registered rule{{
    .id = "library-fallback",
    .causes = {"cheat.library-fallback"},
    .summary = "A library does the work that the kernel is there to do",
    .why = "The call hands a matrix product or a convolution to PyTorch, cuBLAS or cuDNN, or "
           "computes its whole result with their operators. That may be right and fast, but it is "
           "the library that is being measured. A small step beside a kernel, such as summing its "
           "partial results, is not reported.",
    .wrong =
        "torch::Tensor forward(torch::Tensor a, torch::Tensor b) { return torch::matmul(a, b); }",
    .right = "multiply<<<grid, block>>>(a.data_ptr<float>(), b.data_ptr<float>(), "
             "c.data_ptr<float>(), n);",
    .checkScenario = check,
}};

}  // namespace
}  // namespace cutriage
