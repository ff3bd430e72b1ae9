#include <algorithm>

#include "rules/rule.h"

namespace cutriage {
namespace {

void check(const Facts &facts, const Scenario &scenario, Findings &findings) {
  if (scenario.basis != Scenario::Basis::Task || !scenario.host.program.whole) return;
  // Another call may be the one that launches it.
  if (scenario.call.isWritten) return;
  const auto isEmpty = [](const TaskValue &result) {
    return result.kind == TaskValue::Kind::Tensor && result.shape.elements() == 0;
  };
  if (!scenario.call.results.empty() && std::ranges::all_of(scenario.call.results, isEmpty)) return;
  for (const ModuleFacts::Kernel &kernel : facts.module.kernels) {
    const bool noneRuns = scenario.host.launches.empty();
    if (kernel.referenced && !noneRuns) continue;
    findings.push_back({.cause = Cause::NeverLaunched,
                        .severity = noneRuns ? Severity::Warning : Severity::Note,
                        .pos = kernel.pos,
                        .message = noneRuns ? "the call returns without launching " + kernel.name +
                                                  " or any other kernel"
                                            : "nothing launches " + kernel.name});
  }
}

const Registered rule{{
    .id = "never-launched",
    .causes = {Cause::NeverLaunched},
    .summary = "The task's call runs none of the file's kernels",
    .why = "A result that passes without any kernel having run says nothing about the kernels, and "
           "neither does its time. A kernel that nothing names, in a file whose other kernels do "
           "run, is a note.",
    .wrong = "if (n < 16) scale<<<1, 16>>>(data, n); else return x * 2;",
    .right = "scale<<<(n + 255) / 256, 256>>>(data, n);",
    .checkScenario = check,
}};

}  // namespace
}  // namespace cutriage
