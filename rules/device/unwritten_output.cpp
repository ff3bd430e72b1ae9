#include "rules/blame.h"
#include "rules/device/describe.h"
#include "rules/device/shortfalls.h"

namespace cutriage::device_rules {
namespace {

void blameShortfall(Finding &finding, const Scenario &scenario, const Shortfall &shortfall) {
  blame(finding, culpritOf(scenario, shortfall), "the kernel is launched here");
  addReason(finding, scenario, shortfall);
  if (shortfall.mapsOtherwise) finding.cause = Cause::ThreadMapping;
  if (shortfall.kind == Shortfall::Kind::Axis &&
      scenario.siteAt(shortfall.step).originOf(*shortfall.axis).overflows) {
    finding.cause = Cause::IndexOverflow;
    finding.message += ", which comes from an overflow of 32 bits";
  }
}

/// No kernel has a store to the result.
void blameAbsence(Finding &finding, const Facts &facts, const Scenario &scenario, BufferId result) {
  const std::vector<LaunchFacts> &launches = scenario.device.launches;
  const auto blameKernel = [&](const ModuleFacts::Kernel &kernel, Cause cause, const char *why) {
    blame(finding, kernel.pos, "the result comes from here");
    finding.cause = cause;
    finding.message += ": " + kernel.name + why;
  };
  for (const LaunchFacts &launch : launches)
    for (const ModuleFacts::Kernel &kernel : facts.module.kernels)
      if (!launch.stores && kernel.name == scenario.launchAt(launch.step).name)
        return blameKernel(kernel, Cause::Placeholder, " stores nothing");
  for (const ModuleFacts::Kernel &kernel : facts.module.kernels)
    if (!kernel.referenced && !scenario.call.isTraced)
      return blameKernel(kernel, Cause::NeverLaunched, " is never launched");

  const bool isInput = scenario.host.program.buffers[result].given != nullptr;
  if (isInput) blame(finding, scenario.host.returnPos, "the argument comes in here");
  finding.message +=
      isInput ? ": the result is the argument as it came" : ": no kernel stores to it";
  if (!scenario.host.launches.empty()) return;
  finding.cause = facts.module.kernels.empty() ? Cause::Placeholder : Cause::NeverLaunched;
}

/// A guard or an index may be meant to leave zeros, as in a triangle or a padded border.
bool looksUnintended(const WrongElement &hole, Cause cause) {
  using enum Shortfall::Kind;
  if (!hole.shortfall) return cause == Cause::Placeholder;
  const Shortfall::Kind kind = hole.shortfall->kind;
  return kind != Guard && kind != LoopBound && kind != Index;
}

void check(const Facts &facts, const Scenario &scenario, Findings &findings) {
  const auto &hole = scenario.device.unwritten;
  if (!hole) return;
  std::string left = hole->value ? numberText(*hole->value) : "uninitialized";
  if (hole->value && hole->expected)
    left += " where the reference has " + numberText(*hole->expected);
  Finding finding =
      findingAt(scenario, *hole, Cause::IncompleteCoverage,
                "no thread writes " + nameOf(hole->element) + ", so it stays " + left);
  if (hole->shortfall) blameShortfall(finding, scenario, *hole->shortfall);
  if (hole->isUntouched && scenario.basis != Scenario::Basis::Variant)
    blameAbsence(finding, facts, scenario, *hole->element.buffer);
  if (hole->value && !hole->expected) {
    if (scenario.basis != Scenario::Basis::Task || !looksUnintended(*hole, finding.cause) ||
        scenario.host.program.buffers[*hole->element.buffer].given)
      return;
    finding.severity = Severity::Warning;
  }
  findings.push_back(std::move(finding));
}

const Registered rule{{
    .id = "unwritten-output",
    .causes = {Cause::IncompleteCoverage, Cause::ThreadMapping, Cause::IndexOverflow,
               Cause::Placeholder, Cause::NeverLaunched},
    .summary = "No thread writes an element of the result",
    .why =
        "The element keeps what the allocation held. For torch::zeros it is an error only where "
        "the reference has another value. Where that is not known, it is a warning unless a guard "
        "or a loop may be meant to leave the zeros. The finding stands on the guard or loop that "
        "stops the "
        "element's thread, on the line that makes the grid or the block too small, or on the "
        "index that leaves a gap. If nothing stores to the result at all, it stands on the "
        "kernel that is empty or never launched, or else on the result.",
    .wrong = "fill<<<n / 256, 256>>>(out, n);",
    .right = "fill<<<(n + 255) / 256, 256>>>(out, n);",
    .checkScenario = exceptVariants<check>(),
}};

}  // namespace
}  // namespace cutriage::device_rules
