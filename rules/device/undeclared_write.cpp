#include "rules/device/describe.h"

namespace cutriage::device_rules {
namespace {

/// The buffers that a step other than a launch writes.
std::vector<BufferId> writtenBy(const Step &step) {
  if (const auto *copy = std::get_if<Copy>(&step.work)) return {copy->to.buffer};
  if (const auto *fill = std::get_if<Fill>(&step.work)) return {fill->to.buffer};
  return {};
}

void check(const Facts &, const Scenario &scenario, Findings &findings) {
  const DeviceProgram &program = scenario.host.program;
  std::map<BufferId, SourcePos> writes;
  for (const Hazard &hazard : hazardsOf(scenario, Hazard::Kind::InputWrite))
    writes.emplace(*hazard.element.buffer, hazard.event.pos.line != 0
                                               ? hazard.event.pos
                                               : scenario.positionOf(hazard.step));
  for (const Step &step : program.steps)
    for (const BufferId id : writtenBy(step)) writes.emplace(id, step.pos);
  Finding finding{
      .cause = Cause::UndeclaredWrite, .severity = Severity::Warning, .pos = scenario.host.schema};
  std::string names;
  for (const auto &[id, pos] : writes) {
    const Buffer &buffer = program.buffers[id];
    if (!buffer.constInSchema) continue;
    names += (names.empty() ? "" : " and ") + buffer.name;
    finding.related.push_back({pos.line, buffer.name + " is written here"});
  }
  if (names.empty()) return;
  finding.message = "the operator writes " + names + ", which its schema does not mark with (a!)";
  findings.push_back(std::move(finding));
}

const Registered rule{{
    .id = "undeclared-write",
    .causes = {Cause::UndeclaredWrite},
    .summary = "An operator writes a tensor that its schema does not mark as written",
    .why = "PyTorch takes the schema's word. torch.compile may then drop the call or move it past "
           "a read of the tensor, though the same code is right in eager mode.",
    .wrong = "m.def(\"accumulate(Tensor total, Tensor update) -> ()\");",
    .right = "m.def(\"accumulate(Tensor(a!) total, Tensor update) -> ()\");",
    .checkScenario = exceptVariants<check>(),
}};

}  // namespace
}  // namespace cutriage::device_rules
