#include <algorithm>
#include <set>

#include "rules/rule.h"

namespace cutriage {
namespace {

void check(const Facts &, const Scenario &scenario, Findings &findings) {
  const HostFacts &host = scenario.host;
  if (scenario.basis != Scenario::Basis::Task || scenario.call.isWritten || !host.calledFromPython)
    return;
  std::set<std::string> named;
  const auto report = [&](const LibraryUse &use, Severity severity, const std::string &text) {
    if (named.insert(use.name).second)
      findings.push_back({.cause = Cause::LibraryFallback,
                          .severity = severity,
                          .pos = use.pos,
                          .message = "the library's " + use.name + text,
                          .witness = {{"operator", use.name}}});
  };
  const bool noKernel = host.program.whole && host.launches.empty();
  if (!host.libraryUses.empty() && (noKernel || scenario.device.kernelsReachResult == false)) {
    const auto heavy = std::ranges::find_if(host.libraryUses, &LibraryUse::heavy);
    report(heavy == host.libraryUses.end() ? host.libraryUses.front() : *heavy, Severity::Warning,
           noKernel
               ? " does the work, and no kernel of the file runs"
               : " does the work, and nothing that the file's kernels write reaches the result");
  }
  for (const LibraryUse &use : host.libraryUses)
    if (use.heavy) report(use, Severity::Note, " does part of the work");
}

const Registered rule{{
    .id = "library-fallback",
    .causes = {Cause::LibraryFallback},
    .summary = "A library does the work that the kernel is there to do",
    .why = "The whole result comes from PyTorch, cuBLAS or cuDNN: no kernel of the file runs, or "
           "nothing that one writes reaches the result. That may be right and fast, but it is the "
           "library that is being measured. A library call beside a kernel's own work, such as a "
           "convolution before a fused epilogue, is no fault. A note names each matrix product, "
           "convolution, attention or recurrent operator that a library does.",
    .wrong =
        "torch::Tensor forward(torch::Tensor a, torch::Tensor b) { return torch::matmul(a, b); }",
    .right = "multiply<<<grid, block>>>(a.data_ptr<float>(), b.data_ptr<float>(), "
             "c.data_ptr<float>(), n);",
    .checkScenario = check,
}};

}  // namespace
}  // namespace cutriage
