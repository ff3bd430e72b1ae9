#include "rules/device/describe.h"

#include <algorithm>

#include "llvm/Support/Format.h"

namespace cutriage::device_rules {
namespace {

std::string indexText(Index3 index, Dim3 size) {
  if (size.y == 1 && size.z == 1) return std::to_string(index.x);
  return llvm::formatv("({0},{1},{2})", index.x, index.y, index.z);
}

void addThread(Witness &witness, const std::string &prefix, const ThreadEvent &event) {
  for (const auto &[name, at] : {std::pair{"block", event.block}, {"thread", event.thread}}) {
    witness.emplace_back(prefix + name, std::vector<int64_t>{at.x, at.y, at.z});
  }
}

bool isSamePair(const Hazard &race, const Hazard &twin) {
  return std::minmax(race.event.pos, race.other->pos) ==
         std::minmax(twin.event.pos, twin.other->pos);
}

void addElement(Witness &witness, const Element &element) {
  if (element.array.empty()) return;
  witness.emplace_back("array", element.array);
  witness.emplace_back("index", element.index);
  if (element.count) witness.emplace_back("size", *element.count);
}

}  // namespace

std::vector<Check> &faultChecks() {
  static std::vector<Check> checks;
  return checks;
}

const Launch &launchAt(const Scenario &scenario, unsigned step) {
  return std::get<Launch>(scenario.host.program.steps[step].work);
}

std::string threadName(const Launch &launch, const ThreadEvent &event) {
  return "thread " + indexText(event.thread, *launch.block);
}

std::string fullName(const Launch &launch, const ThreadEvent &event) {
  return "block " + indexText(event.block, *launch.grid) + ", " + threadName(launch, event);
}

const char *verbOf(const ThreadEvent &event) {
  if (event.action == ThreadEvent::Action::Atomic) return "atomically updates";
  return event.action == ThreadEvent::Action::Write ? "writes" : "reads";
}

std::string nameOf(const Element &element) {
  return llvm::formatv("{0}[{1}]", element.array, element.index);
}

std::string numberText(double number) { return llvm::formatv("{0}", llvm::format("%.6g", number)); }

Finding findingAt(const Scenario &scenario, const Hazard &hazard, std::string cause, bool isError,
                  std::string message) {
  // Code that came wholly from a header is reported at its launch.
  const SourcePos pos =
      hazard.event.pos.line != 0 ? hazard.event.pos : scenario.host.program.steps[hazard.step].pos;
  Finding finding{.cause = std::move(cause),
                  .severity = isError ? Severity::Error : Severity::Warning,
                  .pos = pos,
                  .message = std::move(message),
                  .witness = {{"kernel", launchAt(scenario, hazard.step).name}}};
  addThread(finding.witness, "", hazard.event);
  addElement(finding.witness, hazard.element);
  if (hazard.other) {
    addThread(finding.witness, "other_", *hazard.other);
    if (const int64_t line = hazard.other->pos.line)
      finding.witness.emplace_back("other_line", line);
  }
  return finding;
}

Finding findingAt(const Scenario &scenario, const WrongElement &wrong, std::string cause,
                  std::string message) {
  Finding finding{.cause = std::move(cause), .pos = wrong.pos, .message = std::move(message)};
  if (wrong.writer) {
    finding.witness.emplace_back("kernel", launchAt(scenario, wrong.step).name);
    addThread(finding.witness, "", *wrong.writer);
  }
  addElement(finding.witness, wrong.element);
  if (wrong.value) finding.witness.emplace_back("value", numberText(*wrong.value));
  if (wrong.expected) finding.witness.emplace_back("expected", numberText(*wrong.expected));
  return finding;
}

std::string describeRace(const Scenario &scenario, const Hazard &race) {
  const Launch &launch = launchAt(scenario, race.step);
  const auto name = race.event.block == race.other->block ? threadName : fullName;
  return llvm::formatv("{0} {1} {2} while {3} {4} it on line {5}", name(launch, race.event),
                       verbOf(race.event), nameOf(race.element), name(launch, *race.other),
                       verbOf(*race.other), race.other->pos.line);
}

std::string describeWrongValue(const Scenario &scenario) {
  const WrongElement &wrong = *scenario.device.wrongValue;
  const std::string value = numberText(*wrong.value), element = nameOf(wrong.element);
  const std::string what = wrong.writer ? fullName(launchAt(scenario, wrong.step), *wrong.writer) +
                                              " leaves " + value + " in " + element
                                        : element + " ends as " + value;
  return what + ", where the reference has " + numberText(*wrong.expected);
}

std::vector<Hazard> racesOf(const Scenario &scenario) {
  auto all = hazardsOf(scenario, Hazard::Kind::Race);
  std::vector<Hazard> races;
  std::ranges::copy_if(all, std::back_inserter(races), [&](const Hazard &race) {
    const auto isPreferred = [&](const Hazard &twin) {
      if (!isSamePair(race, twin)) return false;
      return twin.sameWarp != race.sameWarp ? race.sameWarp : race.event.pos < twin.event.pos;
    };
    return std::ranges::none_of(all, isPreferred);
  });
  return races;
}

bool writesCollide(const Scenario &scenario, const Hazard &race) {
  return std::ranges::any_of(hazardsOf(scenario, Hazard::Kind::Race), [&](const Hazard &hazard) {
    return hazard.step == race.step && hazard.event.pos == hazard.other->pos &&
           hazard.event.action == hazard.other->action &&
           hazard.event.pos.line == race.event.pos.line &&
           hazard.event.pos.line == race.other->pos.line;
  });
}

bool isWarpSynchronous(const Scenario &scenario, const Hazard &race) {
  const auto crossesWarps = [&](const Hazard &twin) {
    return !twin.sameWarp && isSamePair(race, twin);
  };
  return race.sameWarp && !writesCollide(scenario, race) &&
         std::ranges::none_of(hazardsOf(scenario, Hazard::Kind::Race), crossesWarps);
}

bool isHarmful(const Scenario &scenario, const Hazard &race) {
  // What becomes of a read is followed only if the write came first.
  return std::ranges::any_of(hazardsOf(scenario, Hazard::Kind::Race), [&](const Hazard &twin) {
    return isSamePair(race, twin) &&
           (twin.consumed || twin.event.action != ThreadEvent::Action::Read);
  });
}

const WrongElement *sureWrongValue(const Scenario &scenario) {
  const bool races = !hazardsOf(scenario, Hazard::Kind::Race).empty();
  return scenario.device.wrongValue && !races ? &*scenario.device.wrongValue : nullptr;
}

}  // namespace cutriage::device_rules
