#include "rules/blame.h"
#include "rules/device/races.h"
#include "rules/device/shortfalls.h"
#include "rules/faults.h"
#include "rules/source_text.h"

namespace cutriage::device_rules {
namespace {

/// A read that comes too early is the race's to report.
bool isWrittenLate(const Scenario &scenario, const Hazard &read) {
  return std::ranges::any_of(hazardsOf(scenario, Hazard::Kind::Race), [&](const Hazard &race) {
    return race.step == read.step && race.element.array == read.element.array &&
           race.raceKind != cuda::RaceKind::Collision &&
           (race.event.action == ThreadEvent::Action::Write ||
            race.other->action == ThreadEvent::Action::Write);
  });
}

/// Such as "tile[0][16]".
std::string subscripted(const Element &element, int64_t index, const std::vector<int64_t> &sizes) {
  std::string text;
  for (size_t axis = sizes.size(); axis > 1; index /= sizes[axis])
    text.insert(0, llvm::formatv("[{0}]", index % sizes[--axis]).str());
  return llvm::formatv("{0}[{1}]{2}", element.array, index, text);
}

void blameStores(Finding &finding, const Facts &facts, const Scenario &scenario,
                 const Hazard &read) {
  const Shortfall &shortfall = *read.shortfall;
  // A block that is too small for its tile is mended in the load, and the launch may be right.
  const bool isAxis =
      shortfall.kind == Shortfall::Kind::Axis || shortfall.kind == Shortfall::Kind::NoBlock;
  blame(finding, read.gap && isAxis ? shortfall.store : culpritOf(scenario, shortfall),
        "the value is read here");
  if (!read.gap) return addReason(finding, scenario, shortfall);

  const auto name = [&](int64_t index) {
    return subscripted(read.element, index, shortfall.dimensions);
  };
  const auto [first, last, written] = *read.gap;
  finding.message = llvm::formatv(
      "the stores to {0} fill {1} of its {2} elements and leave out {3}, and {4} {5} {6}",
      read.element.array, written, *read.element.count,
      first == last ? name(first) : name(first) + " to " + name(last), fullName(scenario, read),
      verbOf(read.event), name(read.element.index));
  addReason(finding, scenario, shortfall);
  if (shortfall.loadsTile && written > 0) finding.cause = Cause::PartialTile;
  SourcePos declared;
  for (const ModuleFacts::Name &array : facts.module.sharedArrays)
    if (array.text == read.element.array && array.range.begin < shortfall.store)
      declared = std::max(declared, array.range.begin);
  if (read.element.space != MemorySpace::Local)
    relate(finding, declared, read.element.array + " is declared here");
}

void checkOperand(const Scenario &scenario, Findings &findings) {
  const auto &hole = scenario.device.unwrittenOperand;
  if (!hole) return;
  const auto &call = std::get<LibraryCall>(scenario.host.program.steps[hole->step].work);
  Finding finding =
      findingAt(scenario, *hole, Cause::IncompleteCoverage,
                call.name + " reads " + nameOf(hole->element) + ", which nothing has written");
  if (hole->shortfall) {
    blame(finding, culpritOf(scenario, *hole->shortfall), "the value is read here");
    addReason(finding, scenario, *hole->shortfall);
  }
  findings.push_back(std::move(finding));
}

void check(const Facts &facts, const Scenario &scenario, Findings &findings) {
  for (const Hazard &hazard : hazardsOf(scenario, Hazard::Kind::Uninitialized)) {
    if (!hazard.consumed || isWrittenLate(scenario, hazard)) continue;
    const std::string who = fullName(scenario, hazard);
    findings.push_back(findingAt(scenario, hazard, causeOf(cuda::Fault::Unwritten), true,
                                 hazard.element.array.empty()
                                     ? who + " uses a variable that was given no value"
                                     : llvm::formatv("{0} {1} {2}, which nothing has written", who,
                                                     verbOf(hazard.event), nameOf(hazard.element))
                                           .str()));
    if (hazard.shortfall) blameStores(findings.back(), facts, scenario, hazard);
    // Zero is the right start for what is only added to.
    if (hazard.element.buffer && hazard.event.adds) {
      findings.back().fix = rewriteAt(facts, Rewrite::Kind::AllocateZeros,
                                      scenario.host.program.buffers[*hazard.element.buffer].pos);
    }
  }
  checkOperand(scenario, findings);
}

const Registered rule{{
    .id = "uninitialized-read",
    .causes = {Cause::UninitializedRead, Cause::PartialTile, Cause::IncompleteCoverage},
    .summary = "A value that nothing has written reaches a result",
    .why = "Shared memory, local variables and torch::empty hold whatever was there before. That "
           "is often zero in a first test and seldom later. It is reported only where the value is "
           "stored to global memory, or chooses an address or a branch, or where a library's "
           "operator takes it into the result. Where stores fill a part of the array, the finding "
           "stands on them or on what stops them, and the read is a related line.",
    .wrong = "auto total = torch::empty({1}, x.options());  // the kernel adds to it",
    .right = "auto total = torch::zeros({1}, x.options());",
    .checkScenario = exceptVariants<check>(),
}};

}  // namespace
}  // namespace cutriage::device_rules
