#include "rules/device/describe.h"

namespace cutriage::device_rules {
namespace {

void check(const Facts &, const Scenario &scenario, Findings &findings) {
  const DeviceProgram &program = scenario.host.program;
  if (scenario.basis != Scenario::Basis::Task || scenario.device.launches.empty()) return;
  std::string names;
  bool isFirst = false;
  for (const BufferId id : scenario.device.unreadBuffers) {
    const Buffer &buffer = program.buffers[id];
    if (buffer.size == 0) continue;
    names += (names.empty() ? "" : ", ") + buffer.name;
    isFirst |= *buffer.argument == 0;
  }
  if (names.empty()) return;
  const Cause cause = isFirst ? Cause::IgnoresInput : Cause::IgnoredParameter;
  Finding finding{
      .cause = cause, .severity = Severity::Warning, .message = "nothing reads " + names};
  if (const WrongElement *wrong = sureWrongValue(scenario)) {
    finding = findingAt(scenario, *wrong, cause,
                        finding.message + ", and " + describeWrongValue(scenario));
  }
  finding.pos = program.steps[scenario.device.launches.back().step].pos;
  findings.push_back(std::move(finding));
}

const Registered rule{{
    .id = "ignored-parameter",
    .causes = {Cause::IgnoredParameter, Cause::IgnoresInput},
    .summary = "A tensor argument never reaches the result",
    .why = "No kernel, copy or operator can read it. That is an error where a result is wrong too. "
           "Otherwise it is a warning: the task may pass a bias of zeros, which hides it.",
    .wrong = "out[i] = x[i] * weight[c];  // bias is passed and never read",
    .right = "out[i] = x[i] * weight[c] + bias[c];",
    .checkScenario = exceptVariants<check>(),
}};

}  // namespace
}  // namespace cutriage::device_rules
