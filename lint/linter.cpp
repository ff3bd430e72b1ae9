#include "lint/linter.h"

#include <mutex>
#include <nlohmann/json.hpp>
#include <shared_mutex>

#include "analyzer/call_text.h"
#include "analyzer/frontend/warm_client.h"
#include "lint/candidate/linter.h"
#include "lint/debugging/debugging.h"
#include "lint/lint_job.h"
#include "lint/project/own_flags.h"
#include "task/recorder.h"

namespace cutriage {
namespace {

LintResult afterRefusal(const Case &kernel, const std::string &reason) {
  return {.reason = reason, .inputProblem = kernel.path.string() + ": " + reason, .refused = true};
}

/// What is left of a job that a crash or a limit ended.
LintResult afterStop(const Case &kernel, const JobOutcome &outcome) {
  if (!outcome.reply) {
    const std::string reason = "the compiler " + outcome.stopped;
    return {.reason = reason,
            .inputProblem = kernel.path.string() + ": " + reason,
            .refused = outcome.refused};
  }
  LintResult result = decodeReply(*outcome.reply).result;
  if (result.analysis == LintResult::Analysis::Complete)
    result.analysis = LintResult::Analysis::Partial;
  result.reason = "the analysis " + outcome.stopped;
  if (outcome.killed) result.inputProblem = kernel.path.string() + ": " + result.reason;
  return result;
}

class WarmLinter : public Linter {
 public:
  WarmLinter(Dialect dialect, LintOptions options, Json preparation)
      : dialect_(std::move(dialect)),
        options_(std::move(options)),
        preparation_(std::move(preparation)) {}

  void prepare(const Path &task) override {
    // `lint` reports what is wrong with the task.
    llvm::consumeError(recordTask(task, preparation_).takeError());
  }

  llvm::Expected<LintResult> lint(const Case &kernel) override {
    LintJob job{.path = std::filesystem::absolute(kernel.path), .options = options_};
    if (llvm::Error error = readSource(kernel).moveInto(job.source)) return error;

    if (options_.projectCallsOf) job.project = options_.projectCallsOf(kernel);

    std::string taskProblem;
    std::shared_ptr<const Task> task;
    if (kernel.taskPath)
      taskProblem = toString(recordTask(*kernel.taskPath, preparation_).moveInto(task));
    if (task) job.task = taskToJson(*task);

    auto result = run(kernel, job);
    if (!result) return failure(kernel.path, toString(result.takeError()));
    if (result->inputProblem.empty()) result->inputProblem = taskProblem;
    if (task && options_.debugs)
      explainWrongResult(result->findings, *task, *kernel.taskPath, preparation_,
                         [&](const Json &question) { return ask(kernel, job, question); });
    return result;
  }

 private:
  llvm::Expected<JobOutcome> submit(const Case &kernel, const LintJob &job) {
    BuildFlags flags = options_.flagsOf ? options_.flagsOf(kernel) : BuildFlags();
    if (auto error = addOwnFlags(flags, kernel)) return error;
    auto choice = dialect_.choose(job.path, job.source, flags);
    if (!choice) return choice.takeError();
    return submit(*choice, encode(job));
  }

  Json ask(const Case &kernel, LintJob job, const Json &question) {
    job.question = dumpJson(question);
    const auto outcome = llvm::expectedToOptional(submit(kernel, job));
    if (!outcome || !outcome->reply) return nullptr;
    const Json answer = Json::parse(*outcome->reply, nullptr, /*allow_exceptions=*/false);
    return answer.is_object() ? answer : Json();
  }

  llvm::Expected<LintResult> run(const Case &kernel, const LintJob &job) {
    auto outcome = submit(kernel, job);
    if (!outcome) return outcome.takeError();
    if (!outcome->stopped.empty()) return afterStop(kernel, *outcome);

    LintReply reply = decodeReply(*outcome->reply);
    if (reply.result.refused) return afterRefusal(kernel, reply.error);
    if (!reply.error.empty()) return failure(reply.error);
    if (std::string &problem = reply.result.inputProblem; !problem.empty())
      problem = kernel.path.string() + ": " + problem;
    return std::move(reply.result);
  }

  /// A job that was killed may have met a full machine, so it gets a second try alone.
  llvm::Expected<JobOutcome> submit(const SetupChoice &setup, const std::string &request) {
    std::shared_lock together(machine_);
    auto outcome = runWarmJob(setup, request);
    together.unlock();
    if (!outcome || !outcome->killed) return outcome;
    const std::unique_lock alone(machine_);
    return runWarmJob(setup, request);
  }

  const Dialect dialect_;
  const LintOptions options_;
  const Json preparation_;
  /// Of all linters, as a server has one for each request.
  static inline std::shared_mutex machine_;
};

}  // namespace

llvm::Expected<std::unique_ptr<Linter>> Linter::create(const LintOptions &options) {
  for (const std::string &call : options.calls)
    if (llvm::Error error = parseCall(call).takeError()) return error;
  auto dialect = Dialect::find();
  if (!dialect) return dialect.takeError();
  auto harness = harnessOf({}, "", options.harness);
  if (!harness) return harness.takeError();
  return withCandidates(
      std::make_unique<WarmLinter>(std::move(*dialect), options, preparationOf(*harness)), options);
}

}  // namespace cutriage
