#include <algorithm>

#include "rules/rule.h"

namespace cutriage {
namespace {

void check(const Facts &facts, Findings &findings) {
  for (const Scenario &scenario : facts.scenarios) {
    const HostFacts &host = scenario.host;
    const auto site = std::ranges::find(host.launches, false, &LaunchSite::deviceGuarded);
    if (host.firstTensor.empty() || site == host.launches.end()) continue;
    Finding finding{.cause = Cause::HostDevicePointer,
                    .severity = Severity::Warning,
                    .pos = scenario.positionOf(site->step),
                    .message = scenario.launchAt(site->step).name +
                               " runs on the current GPU, which need not be the one that holds " +
                               host.firstTensor,
                    .forOtherCallers = true};
    if (host.entryBody.line)
      finding.fix = {
          "make the tensor's GPU the current one",
          {{{host.entryBody, host.entryBody},
            "\n  const c10::OptionalDeviceGuard device_guard(" + host.firstTensor + ".device());"}},
          // A task's tensors are all on one GPU. Another caller may mean to use two.
          /*safe=*/facts.module.hasTask};
    findings.push_back(std::move(finding));
    return;
  }
}

const Registered rule{{
    .id = "missing-device-guard",
    .causes = {Cause::HostDevicePointer},
    .summary = "An extension launches on the current GPU, wherever its tensors are",
    .why = "A launch goes to the thread's current device. With a tensor on cuda:1 and cuda:0 "
           "current, the kernel runs on one GPU with pointers into another.",
    .wrong = "torch::Tensor forward(torch::Tensor x) {\n"
             "  scale<<<blocks, 256>>>(x.data_ptr<float>(), n);",
    .right = "torch::Tensor forward(torch::Tensor x) {\n"
             "  const c10::OptionalDeviceGuard device_guard(x.device());\n"
             "  scale<<<blocks, 256>>>(x.data_ptr<float>(), n);",
    .checkFile = check,
}};

}  // namespace
}  // namespace cutriage
