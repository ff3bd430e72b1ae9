// The part of linting that runs in a child of the warm front end.
#include <nlohmann/json.hpp>

#include "analyzer/analyze.h"
#include "analyzer/call_text.h"
#include "analyzer/frontend/compiler.h"
#include "analyzer/frontend/fenced_files.h"
#include "analyzer/frontend/warm_server.h"
#include "analyzer/split/split_job.h"
#include "lint/candidate/effects.h"
#include "lint/debugging/answers.h"
#include "lint/lint_job.h"
#include "lint/sifter.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Regex.h"
#include "rules/rule.h"
#include "task/recorder.h"

namespace cutriage {
namespace {

constexpr size_t kMostGapsShown = 3;
constexpr size_t kMostFindings = 500, kLongestText = 4000;

/// The other rules would take the facts that are not there yet for faults.
Findings compileFindings(const Facts &facts) {
  Findings findings = runRules(facts);
  std::erase_if(findings, [](const Finding &finding) {
    return !llvm::is_contained({"compile-error", "unresolved-symbol", "toolchain-drift"},
                               finding.rule);
  });
  return findings;
}

/// The analyzer gives line 0 to a place that is not in the kernel's own file.
void nameIncludedPlaces(std::string &text) {
  static const llvm::Regex kPlaces[] = {llvm::Regex("(on |at )line 0($|[^0-9])"),
                                        llvm::Regex("(^|[^a-z])line 0($|[^0-9])")};
  while (kPlaces[0].match(text)) text = kPlaces[0].sub("in an included file\\2", text);
  while (kPlaces[1].match(text)) text = kPlaces[1].sub("\\1an included file\\2", text);
}

LintResult resultAt(Stage stage, const Facts &facts, const std::vector<std::string> &gaps) {
  using enum LintResult::Analysis;
  return {.compiles = facts.compile.compiles,
          .analysis = stage == Stage::Compiled ? None : (gaps.empty() ? Complete : Partial),
          .reason = llvm::join(llvm::ArrayRef(gaps).take_front(kMostGapsShown), "; "),
          .findings = stage == Stage::Compiled ? compileFindings(facts) : runRules(facts),
          .constantBytes = facts.compile.constantBytes,
          .inputProblem = llvm::join(facts.module.callProblems, "; "),
          .effects = describeEffects(facts),
          .trail = trailOf(facts)};
}

void tidy(std::string &text) {
  if (text.size() > kLongestText) text.replace(kLongestText, std::string::npos, "...");
  nameIncludedPlaces(text);
}

/// The gravest findings come first, and so stay.
LintResult withinLimits(LintResult result) {
  if (result.findings.size() > kMostFindings) {
    result.findings.resize(kMostFindings);
    result.analysis = std::max(result.analysis, LintResult::Analysis::Partial);
    result.reason = "the findings pass the limit of " + std::to_string(kMostFindings);
  }
  tidy(result.reason);
  for (FollowedCall &call : result.trail) llvm::for_each(call.gaps, tidy);
  for (Finding &finding : result.findings) {
    tidy(finding.message);
    if (finding.fix) tidy(finding.fix->message);
    for (auto &[name, value] : finding.witness)
      if (auto *text = std::get_if<std::string>(&value)) tidy(*text);
  }
  return result;
}

llvm::Error lintIn(Compiler &compiler, const LintJob &job, const Reply &reply) {
  std::optional<Task> task;
  if (!job.task.empty())
    if (llvm::Error error = taskFromJson(job.task).moveInto(task)) return error;
  if (task && !job.question.empty()) {
    task->variants.clear();
    return analyze(
        compiler, job.path, job.source, {.task = &*task, .entry = job.options.entry},
        [](auto &&...) {},
        [&](const Facts &facts, DeviceAnalyzer &device) {
          reply(dumpJson(answerDebugger(Json::parse(job.question), facts, device, job.path)));
        });
  }
  Callers callers{.task = task ? &*task : nullptr, .entry = job.options.entry};
  if (job.project.inComments) callers.calls = callsInComments(job.source);
  for (const std::string &text : job.options.calls) callers.calls.push_back({text});
  for (const std::string &text : job.project.calls)
    callers.calls.push_back({text, WrittenCall::Source::Project});
  return analyze(compiler, job.path, job.source, callers,
                 [&](Stage stage, const Facts &facts, const std::vector<std::string> &gaps) {
                   reply(encode(LintReply{.result = withinLimits(resultAt(stage, facts, gaps))}));
                 });
}

void handleJob(Compiler &compiler, const std::string &request, const Reply &reply) {
  const LintJob job = decodeJob(request);
  limitJobTime(job.options.cpuSeconds);
  llvm::Error error = lintIn(compiler, job, reply);
  if (!error) return;
  const bool refused = error.isA<RefusedFile>();
  reply(encode(LintReply{.result = {.refused = refused}, .error = toString(std::move(error))}));
}

}  // namespace

std::optional<int> serveLintJobs(int argc, const char *const *argv) {
  addSiftJobHandler();
  addSplitJobHandler();
  return serveWarmJobs(argc, argv, handleJob);
}

}  // namespace cutriage
