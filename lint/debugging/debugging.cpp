#include "lint/debugging/debugging.h"

#include <nlohmann/json.hpp>

#include "rules/blame.h"
#include "rules/finding_json.h"
#include "task/recorder.h"

namespace cutriage {
namespace {

/// The debugger keeps every step of the reference in float64, which takes seconds for more.
constexpr int64_t kMostLintDebuggedBytes = int64_t{32} << 20;

bool isSmallEnough(const TaskCall &call) {
  int64_t bytes = 0;
  for (const auto *values : {&call.arguments, &call.results})
    for (const TaskValue *tensor : tensorsIn(*values))
      bytes += tensor->shape.elements() * elementBytes(tensor->shape.dtype);
  return bytes <= kMostLintDebuggedBytes;
}

Json findLintedMistake(const Path &taskFile, const Json &preparation, const AskAnalysis &ask) {
  const auto folder = llvm::expectedToOptional(ScratchFolder::createInCache());
  const Json shown = folder ? ask({{"contents", folder->path().string()}}) : Json();
  Json mistake;
  if (shown.is_null()) return mistake;
  // Without the debugger, the finding is as true as it was.
  llvm::consumeError(
      consultReference(taskFile, preparation, shown, [&](Json message, const Path &arrays) -> Json {
        if (!message.contains("oracle")) mistake = message.value("mistake", Json());
        if (!message["oracle"].is_object()) return Json::object();
        message["oracle"]["folder"] = arrays.string();
        const Json answer = ask({{"oracle", message["oracle"]}});
        return answer.is_null() ? Json::object() : answer;
      }));
  return mistake;
}

Finding withMistake(Finding finding, const Json &mistake) {
  if (const Cause cause = mistake.at("cause"); cause != Cause::Unknown) finding.cause = cause;
  finding.message += "; " + mistake.at("message").get<std::string>();
  blame(finding, {mistake.at("line"), 1}, "the wrong value is stored here");
  for (const auto &[line, note] : mistake.value("related", std::vector<RelatedLine>()))
    relate(finding, {line, 1}, note);
  if (const std::string step = mistake.value("step", ""); !step.empty())
    finding.witness.emplace_back("step", step);
  return finding;
}

}  // namespace

void explainWrongResult(std::vector<Finding> &findings, const Task &task, const Path &taskFile,
                        const Json &preparation, const AskAnalysis &ask) {
  const auto wrong = std::ranges::find(findings, "wrong-result", &Finding::rule);
  // A traced call has no reference of its own.
  if (wrong == findings.end() || wrong->cause == Cause::Placeholder || task.call.isTraced ||
      !isSmallEnough(task.call))
    return;
  try {
    const Json mistake = findLintedMistake(taskFile, preparation, ask);
    if (mistake.is_object() && mistake.value("confirmed", false))
      *wrong = withMistake(*wrong, mistake);
  } catch (const Json::exception &) {
    return;  // The task's code shares the process that answers, and can spoil what it says.
  }
}

}  // namespace cutriage
