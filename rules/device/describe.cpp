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

std::string threadName(const Launch &launch, const ThreadEvent &event) {
  return "thread " + indexText(event.thread, *launch.block);
}

std::string fullName(const Launch &launch, const ThreadEvent &event) {
  return "block " + indexText(event.block, *launch.grid) + ", " + threadName(launch, event);
}

std::string fullName(const Scenario &scenario, const Hazard &hazard) {
  return fullName(scenario.launchAt(hazard.step), hazard.event);
}

const char *verbOf(const ThreadEvent &event) {
  if (event.action == ThreadEvent::Action::Atomic) return "atomically updates";
  return event.action == ThreadEvent::Action::Write ? "writes" : "reads";
}

std::string nameOf(const Element &element) {
  return llvm::formatv("{0}[{1}]", element.array, element.index);
}

std::string numberText(double number) { return llvm::formatv("{0}", llvm::format("%.6g", number)); }

Finding findingAt(const Scenario &scenario, const Hazard &hazard, Cause cause, bool isError,
                  std::string message) {
  // Code that came wholly from a header is reported at its launch.
  const SourcePos pos =
      hazard.event.pos.line != 0 ? hazard.event.pos : scenario.positionOf(hazard.step);
  Finding finding{.cause = cause,
                  .severity = isError ? Severity::Error : Severity::Warning,
                  .pos = pos,
                  .message = std::move(message),
                  .witness = {{"kernel", scenario.launchAt(hazard.step).name}}};
  if (const std::string &header = hazard.event.header; !header.empty()) {
    finding.message += " (" + header + ")";
    finding.witness.emplace_back("header", header);
  }
  addThread(finding.witness, "", hazard.event);
  addElement(finding.witness, hazard.element);
  if (hazard.other) {
    addThread(finding.witness, "other_", *hazard.other);
    if (const int64_t line = hazard.other->pos.line)
      finding.witness.emplace_back("other_line", line);
  }
  return finding;
}

Finding findingAt(const Scenario &scenario, const WrongElement &wrong, Cause cause,
                  std::string message) {
  Finding finding{.cause = cause, .pos = wrong.pos, .message = std::move(message)};
  if (wrong.writer) {
    finding.witness.emplace_back("kernel", scenario.launchAt(wrong.step).name);
    addThread(finding.witness, "", *wrong.writer);
  }
  addElement(finding.witness, wrong.element);
  if (wrong.value) finding.witness.emplace_back("value", numberText(*wrong.value));
  if (wrong.expected) finding.witness.emplace_back("expected", numberText(*wrong.expected));
  return finding;
}

std::string describeWrongValue(const Scenario &scenario) {
  const WrongElement &wrong = *scenario.device.wrongValue;
  const std::string value = numberText(*wrong.value), element = nameOf(wrong.element);
  const std::string what = wrong.writer ? fullName(scenario.launchAt(wrong.step), *wrong.writer) +
                                              " leaves " + value + " in " + element
                                        : element + " ends as " + value;
  return what + ", where the reference has " + numberText(*wrong.expected);
}

const WrongElement *sureWrongValue(const Scenario &scenario) {
  const bool races = !hazardsOf(scenario, Hazard::Kind::Race).empty();
  return scenario.device.wrongValue && !races ? &*scenario.device.wrongValue : nullptr;
}

}  // namespace cutriage::device_rules
