#include <set>

#include "rules/rule.h"
#include "rules/source_text.h"

namespace cutriage {
namespace {

void check(const Facts &facts, Findings &findings) {
  std::optional<Finding> finding;
  Fix fix{"launch on the current stream"};
  std::set<SourcePos> seen;
  for (const Scenario &scenario : facts.scenarios)
    for (const LaunchSite &site : scenario.host.launches) {
      if (!scenario.host.calledFromPython || !site.onDefaultStream) continue;
      if (!finding)
        finding = {
            .cause = Cause::StreamOrder,
            .severity = Severity::Warning,
            .pos = scenario.positionOf(site.step),
            .message = scenario.launchAt(site.step).name +
                       " runs on the default stream, so it races with a caller that is on another",
            .forOtherCallers = true};
      if (site.configuration.empty() || !seen.insert(site.configuration.back().end).second)
        continue;
      const std::string stream = "c10::cuda::getCurrentCUDAStream()";
      const SourceRange last = site.configuration.back();
      if (site.configuration.size() == 4)
        fix.edits.push_back({last, stream});
      else
        fix.edits.push_back(
            {{last.end, last.end}, (site.configuration.size() == 2 ? ", 0, " : ", ") + stream});
    }
  if (!finding) return;
  if (!fix.edits.empty()) {
    if (const auto include = includeEdit(facts.compile, "c10/cuda/CUDAStream.h"))
      fix.edits.insert(fix.edits.begin(), *include);
    finding->fix = std::move(fix);
  }
  findings.push_back(std::move(*finding));
}

const Registered rule{{
    .id = "default-stream",
    .causes = {Cause::StreamOrder},
    .summary = "An extension launches on the default stream, not on PyTorch's current one",
    .why = "A launch that names no stream goes to the legacy default stream. Under "
           "torch.cuda.stream or a CUDA graph the inputs are made, and the result is read, on "
           "another stream that does not wait for it.",
    .wrong = "scale<<<blocks, 256>>>(data, n);",
    .right = "scale<<<blocks, 256, 0, c10::cuda::getCurrentCUDAStream()>>>(data, n);",
    .checkFile = check,
}};

}  // namespace
}  // namespace cutriage
