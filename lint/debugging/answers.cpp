#include "lint/debugging/answers.h"

#include <nlohmann/json.hpp>

#include "debugger/questions.h"
#include "lint/debugging/replay.h"

namespace cutriage {
namespace {

/// As the last launch that changed it has left it.
Json describeWrongResult(const Scenario &scenario, const LintJournal &journal) {
  const std::optional<BufferId> buffer = scenario.device.wrongValue->element.buffer;
  for (const auto [which, result] : llvm::enumerate(scenario.host.program.results))
    for (const debugger::Launched &launched : llvm::reverse(journal.launches))
      if (const auto left = launched.after.find(device::objectOfBuffer(result.buffer));
          result.buffer == buffer && result.tensor && left != launched.after.end())
        return {{"which", which},
                {"contents", left->second},
                {"dtype", dtypeName(result.tensor->dtype)},
                {"sizes", result.tensor->sizes},
                {"strides", result.tensor->strides},
                {"offset", result.offset / elementBytes(result.tensor->dtype)}};
  return nullptr;
}

}  // namespace

Json answerDebugger(const Json &question, const Facts &facts, DeviceAnalyzer &device,
                    const std::string &fileName) {
  const auto scenario = llvm::find_if(facts.scenarios, [](const Scenario &one) {
    return one.basis == Scenario::Basis::Task && one.device.wrongValue;
  });
  if (scenario == facts.scenarios.end()) return nullptr;
  LintJournal journal;
  device.observe(*scenario, [&](const device::RunLaunch &run) { journal.keep(run); });
  const Json result = describeWrongResult(*scenario, journal);
  if (journal.isFull || result.is_null()) return nullptr;

  if (question.contains("oracle")) {
    LintReplay replay(journal, fileName);
    return debugger::explain(replay, question.at("oracle"));
  }
  Json shown = debugger::listContents(journal, question.at("contents"));
  shown["result"] = result;
  return shown;
}

}  // namespace cutriage
