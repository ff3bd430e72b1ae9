#include "cli/serve/service.h"

#include <condition_variable>
#include <nlohmann/json.hpp>

#include "cli/reviewer.h"
#include "cli/serve/request.h"
#include "corpus/task_index.h"
#include "llvm/Support/ThreadPool.h"
#include "report/feedback.h"
#include "report/findings.h"
#include "support/keeper.h"

namespace cutriage {
namespace {

struct Refused : std::runtime_error {
  Refused(Status status, const std::string &message) : runtime_error(message), status(status) {}
  Status status;
};

const char *kindOf(Status status) {
  switch (status) {
    case Status::Unauthorized:
    case Status::Forbidden:
      return "forbidden";
    case Status::Unreadable:
      return "bad_input";
    case Status::Failed:
      return "failed";
    case Status::Busy:
      return "busy";
    default:
      return "bad_request";
  }
}

Answer errorAnswer(const Json &id, const Refused &refused) {
  const Json error = {{"kind", kindOf(refused.status)}, {"message", refused.what()}};
  return {refused.status, dumpJson({{"id", id}, {"error", error}}), refused.what()};
}

template <typename Value>
Value orRefuse(llvm::Expected<Value> value, Status status) {
  if (!value) throw Refused{status, llvm::toString(value.takeError())};
  return std::move(*value);
}

struct Job {
  Json id;
  Request request;
  Case kernel;
  std::string source;
  Path name;  ///< As the request has it.
  std::function<void(Answer)> respond;
};

class PooledService : public Service {
 public:
  PooledService(ServiceOptions options, std::vector<TaskFile> tasks, BuildFlags flags,
                ScratchFolder scratch)
      : options_(std::move(options)),
        tasks_(std::move(tasks)),
        flags_(std::move(flags)),
        scratch_(std::move(scratch)) {}

  void submit(std::string_view text, const std::string &method,
              std::function<void(Answer)> respond) override {
    Job job{.respond = std::move(respond)};
    if (!admit()) return job.respond(refusal(Status::Busy, "the queue is full; try again later"));
    try {
      job.request = orRefuse(parseRequest(text, method, job.id), Status::BadRequest);
      checkRights(job.request);
      findKernel(job);
    } catch (const Refused &refused) {
      return finish(job, errorAnswer(job.id, refused));
    }
    if (job.request.method == Request::Method::Lint) {
      lintPool_.async([this, job = std::move(job)] { lint(job); });
      return;
    }
    const std::scoped_lock lock(mutex_);
    waiting_.push_back(std::move(job));
    triagePool_.async([this] { triageWaiting(); });
  }

 private:
  bool admit() {
    std::unique_lock lock(mutex_);
    if (options_.waitWhenFull) room_.wait(lock, [&] { return open_ < options_.queue; });
    if (open_ == options_.queue) return false;
    ++open_;
    return true;
  }

  void checkRights(const Request &request) const {
    if (!options_.allowRun && request.runsCode())
      throw Refused{Status::Forbidden,
                    "triage, trace and task_source run code, which needs --allow-run"};
    if (!options_.allowPaths && !(request.path.empty() && request.task.empty()))
      throw Refused{Status::Forbidden,
                    "path and task name the server's files; send source, and task_name or "
                    "task_source"};
  }

  void findKernel(Job &job) const {
    const Request &request = job.request;
    job.name = request.path.empty() ? "<source>" : request.path;
    const bool isCandidate =
        request.language.empty() ? job.name.extension() == ".py" : request.language == "python";
    job.kernel = {.path = job.name,
                  .taskPath = taskOf(request, isCandidate),
                  .isCandidate = isCandidate,
                  .source = request.source};
    job.source = orRefuse(readSource(job.kernel), Status::Unreadable);
    // A kernel may include what lies beside it, so it gets a folder with nothing in it.
    if (request.path.empty())
      job.kernel.path = scratch_.path() / "empty" / (isCandidate ? "kernel.py" : "kernel.cu");
  }

  std::optional<Path> taskOf(const Request &request, bool forCandidate) const {
    if (!request.task.empty()) return request.task;
    if (request.taskSource) {
      const std::string &text = *request.taskSource;
      // A task may read its folder, so it shares that with no other client's.
      Path file = scratch_.path() / sha256(text) / "task.py";
      if (!fileStamp(file).empty()) return file;
      std::error_code ignored;
      std::filesystem::create_directory(file.parent_path(), ignored);
      if (auto error = writeFileAtomically(file, text))
        throw Refused{Status::Failed, llvm::toString(std::move(error))};
      return file;
    }
    if (request.taskName.empty()) return std::nullopt;
    if (auto task = findTask(tasks_, request.taskName, request.level, forCandidate)) return task;
    throw Refused{Status::Unreadable, "the server's --tasks hold no task " + request.taskName};
  }

  void finish(const Job &job, Answer answer) {
    {
      const std::scoped_lock lock(mutex_);
      --open_;
    }
    room_.notify_one();
    job.respond(std::move(answer));
  }

  void succeed(const Job &job, Json result, std::string text, const std::string &feedback,
               const std::string &problem) {
    result["feedback"] = feedback;
    if (!problem.empty()) {
      result["problem"] = problem;
      text += "problem: " + problem + "\n";
    }
    finish(job, {Status::Ok, dumpJson({{"id", job.id}, {"result", std::move(result)}}),
                 std::move(text)});
  }

  void lint(const Job &job) {
    auto linted = lintAfresh(job.kernel, options_.project, job.request.lint);
    if (!linted)
      return finish(job,
                    errorAnswer(job.id, {Status::Unreadable, llvm::toString(linted.takeError())}));
    const LintResult &result = linted->result;
    const bool verbose = job.request.verbose;
    succeed(job, lintJson(job.name, result, verbose),
            lintText(job.name, job.source, result, /*colour=*/false, verbose),
            lintFeedback(job.source, result), result.inputProblem);
  }

  /// Those with the options of the first, as kernels that are built together share nvcc's time.
  std::vector<Job> takeBatch() {
    const std::scoped_lock lock(mutex_);
    std::vector<Job> batch;
    for (Job &job : std::exchange(waiting_, {})) {
      const bool fits = batch.empty() || job.request.options == batch[0].request.options;
      (fits ? batch : waiting_).push_back(std::move(job));
    }
    return batch;
  }

  void triageWaiting() {
    const std::vector<Job> batch = takeBatch();
    if (batch.empty()) return;
    std::vector<TriageCase> cases;
    cases.reserve(batch.size());
    for (const Job &job : batch) cases.push_back({job.kernel});
    std::vector<std::string> problems(batch.size());
    TriageEvents events;
    events.labelled = [&](size_t index, const Label &label, bool) {
      const Job &job = batch[index];
      succeed(job, labelJson(job.name, label),
              labelText(job.name, job.source, label, /*colour=*/false),
              labelFeedback(job.source, label),
              problems[index].empty() ? whyNoVerdict(label) : problems[index]);
    };
    events.inputProblem = [&](size_t index, const std::string &text) { problems[index] = text; };
    events.progress = [](const std::string &) {};
    TriageOptions options = batch[0].request.triage;
    options.jobs = options_.triageJobs;
    options.flags = flags_;
    if (auto error = triage(cases, options, events)) {
      const Refused refused{Status::Failed, llvm::toString(std::move(error))};
      for (const Job &job : batch) finish(job, errorAnswer(job.id, refused));
    }
  }

  const ServiceOptions options_;
  const std::vector<TaskFile> tasks_;
  const BuildFlags flags_;
  const ScratchFolder scratch_;
  std::mutex mutex_;
  std::condition_variable room_;
  unsigned open_ = 0;
  std::vector<Job> waiting_;
  // Last, so that their work ends before the rest is destroyed.
  llvm::DefaultThreadPool lintPool_{llvm::hardware_concurrency(options_.lintJobs)};
  llvm::DefaultThreadPool triagePool_{llvm::hardware_concurrency(1)};
};

}  // namespace

Answer refusal(Status status, const std::string &message) {
  return errorAnswer(nullptr, {status, message});
}

llvm::Expected<std::unique_ptr<Service>> Service::create(ServiceOptions options) {
  std::vector<TaskFile> tasks;
  if (!options.taskFolder.empty()) {
    std::vector<std::string> problems;
    tasks = indexTasks(options.taskFolder, problems);
    if (!problems.empty()) return failure(problems.front());
    if (tasks.empty()) return failure(options.taskFolder, "the folder holds no task");
  }
  BuildFlags flags;
  if (auto error = addNvccFlags(flags, options.project.flags, ".")) return error;
  // A missing dependency would fail every request.
  if (auto error = Linter::create().takeError()) return error;
  keepParcelsLonger();
  auto scratch = ScratchFolder::create();
  if (!scratch) return scratch.takeError();
  std::filesystem::create_directory(scratch->path() / "empty");
  return std::make_unique<PooledService>(std::move(options), std::move(tasks), std::move(flags),
                                         std::move(*scratch));
}

}  // namespace cutriage
