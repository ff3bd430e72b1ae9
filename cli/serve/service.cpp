#include "cli/serve/service.h"

#include <condition_variable>
#include <nlohmann/json.hpp>

#include "corpus/task_index.h"
#include "llvm/Support/ThreadPool.h"
#include "report/feedback.h"
#include "report/findings.h"
#include "support/limits.h"
#include "triage/triage.h"

namespace cutriage {
namespace {

/// Names and values together.
constexpr int kMostPartsOfRequest = 200;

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
  return {refused.status, dumpJson({{"id", id}, {"error", error}})};
}

template <typename Value>
Value orRefuse(llvm::Expected<Value> value, Status status) {
  if (!value) throw Refused{status, llvm::toString(value.takeError())};
  return std::move(*value);
}

/// Its fields are checked, and a null one is as good as absent.
Json parseRequest(std::string_view text, Json &id) {
  if (text.size() > kMostJsonBytes)
    throw Refused{Status::BadRequest, "the request is " + largerThan(kMostJsonBytes)};
  // Copying a deeply nested value would overflow the stack, and many keys take quadratic time.
  const auto flat = [parts = 0](int depth, Json::parse_event_t, Json &) mutable {
    if (++parts > kMostPartsOfRequest)
      throw Refused{Status::BadRequest, "there are too many fields"};
    if (depth > 1) throw Refused{Status::BadRequest, "a field holds a string or a number"};
    return true;
  };
  const Json parsed = Json::parse(text, flat, /*allow_exceptions=*/false);
  if (!parsed.is_object()) throw Refused{Status::BadRequest, "a request is one JSON object"};
  id = parsed.value("id", Json());
  Json request = Json::object();
  for (const auto &[name, value] : parsed.items()) {
    if (name == "id" || value.is_null()) continue;
    const bool isText = llvm::is_contained(
        {"method", "source", "path", "language", "task", "task_source", "task_name", "device"},
        name);
    if (!isText && name != "timeout" && name != "level")
      throw Refused{Status::BadRequest, "there is no field " + name};
    if (isText ? !value.is_string() : !value.is_number() || value <= 0 || value > 86400)
      throw Refused{Status::BadRequest,
                    name + " must be " + (isText ? "a string" : "a number over 0, up to 86400")};
    request[name] = value;
  }
  return request;
}

TriageOptions triageOptionsOf(const Json &request) {
  static const std::map<std::string, Device> kDevices = {
      {"auto", Device::Auto}, {"cuda", Device::Cuda}, {"cpu", Device::Cpu}, {"none", Device::None}};
  const std::string device = request.value("device", "auto");
  if (!kDevices.contains(device)) throw Refused{Status::BadRequest, "there is no device " + device};
  TriageOptions options{.device = kDevices.at(device)};
  options.timeoutSeconds = request.value("timeout", options.timeoutSeconds);
  return options;
}

struct Job {
  Json id;
  Case kernel;
  std::string source;
  Path name;  ///< As the request has it.
  std::optional<TriageOptions> triage;
  std::function<void(Answer)> respond;
};

class PooledService : public Service {
 public:
  PooledService(ServiceOptions options, std::vector<TaskFile> tasks, std::unique_ptr<Linter> linter,
                ScratchFolder scratch)
      : options_(std::move(options)),
        tasks_(std::move(tasks)),
        linter_(std::move(linter)),
        scratch_(std::move(scratch)) {}

  void submit(std::string_view text, const std::string &method,
              std::function<void(Answer)> respond) override {
    Job job{.respond = std::move(respond)};
    if (!admit()) return job.respond(refusal(Status::Busy, "the queue is full; try again later"));
    try {
      read(parseRequest(text, job.id), method, job);
    } catch (const Refused &refused) {
      return finish(job, errorAnswer(job.id, refused));
    }
    if (!job.triage) {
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

  void read(const Json &request, const std::string &defaultMethod, Job &job) const {
    const std::string method = request.value("method", defaultMethod);
    if (method != "lint" && method != "triage")
      throw Refused{Status::BadRequest, "method must be lint or triage"};
    if (!options_.allowRun && (method == "triage" || request.contains("task_source")))
      throw Refused{Status::Forbidden, "triage and task_source run code, which needs --allow-run"};
    if (!options_.allowPaths && (request.contains("path") || request.contains("task")))
      throw Refused{Status::Forbidden,
                    "path and task name the server's files; send source, and task_name or "
                    "task_source"};
    if (!request.contains("source") && !request.contains("path"))
      throw Refused{Status::BadRequest, "the request has no source"};
    if (method == "triage") job.triage = triageOptionsOf(request);

    job.name = request.value("path", "<source>");
    const std::string language =
        request.value("language", job.name.extension() == ".py" ? "python" : "cuda");
    if (language != "cuda" && language != "python")
      throw Refused{Status::BadRequest, "language must be cuda or python"};
    job.kernel = {.path = job.name, .isCandidate = language == "python"};
    job.kernel.taskPath = taskOf(request, job.kernel.isCandidate);
    if (request.contains("source")) job.kernel.source = request["source"].get<std::string>();
    job.source = orRefuse(readSource(job.kernel), Status::Unreadable);
    // A kernel may include what lies beside it, so it gets a folder with nothing in it.
    if (!request.contains("path"))
      job.kernel.path =
          scratch_.path() / "empty" / (job.kernel.isCandidate ? "kernel.py" : "kernel.cu");
  }

  std::optional<Path> taskOf(const Json &request, bool forCandidate) const {
    if (request.count("task") + request.count("task_source") + request.count("task_name") > 1)
      throw Refused{Status::BadRequest, "give only one of task, task_source and task_name"};
    if (request.contains("task")) return request["task"].get<Path>();
    if (request.contains("task_source")) {
      const std::string text = request["task_source"];
      // A task may read its folder, so it shares that with no other client's.
      Path file = scratch_.path() / sha256(text) / "task.py";
      if (!fileStamp(file).empty()) return file;
      std::error_code ignored;
      std::filesystem::create_directory(file.parent_path(), ignored);
      if (auto error = writeFileAtomically(file, text))
        throw Refused{Status::Failed, llvm::toString(std::move(error))};
      return file;
    }
    if (!request.contains("task_name")) return std::nullopt;
    const std::string name = request["task_name"];
    std::optional<unsigned> level;
    if (request.contains("level")) level = request["level"].get<unsigned>();
    if (auto task = findTask(tasks_, name, level, forCandidate)) return task;
    throw Refused{Status::Unreadable, "the server's --tasks hold no task " + name};
  }

  void finish(const Job &job, Answer answer) {
    {
      const std::scoped_lock lock(mutex_);
      --open_;
    }
    room_.notify_one();
    job.respond(std::move(answer));
  }

  void succeed(const Job &job, Json result, const std::string &feedback,
               const std::string &problem) {
    result["feedback"] = feedback;
    if (!problem.empty()) result["problem"] = problem;
    finish(job, {Status::Ok, dumpJson({{"id", job.id}, {"result", std::move(result)}})});
  }

  void lint(const Job &job) {
    auto result = linter_->lint(job.kernel);
    if (!result)
      return finish(job,
                    errorAnswer(job.id, {Status::Unreadable, llvm::toString(result.takeError())}));
    succeed(job, lintJson(job.name, *result), lintFeedback(job.source, *result),
            result->inputProblem);
  }

  /// Those with the options of the first, as kernels that are built together share nvcc's time.
  std::vector<Job> takeBatch() {
    const std::scoped_lock lock(mutex_);
    std::vector<Job> batch;
    for (Job &job : std::exchange(waiting_, {})) {
      const bool fits =
          batch.empty() || (job.triage->device == batch[0].triage->device &&
                            job.triage->timeoutSeconds == batch[0].triage->timeoutSeconds);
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
      succeed(job, labelJson(job.name, label), labelFeedback(job.source, label),
              problems[index].empty() ? whyNoVerdict(label) : problems[index]);
    };
    events.inputProblem = [&](size_t index, const std::string &text) { problems[index] = text; };
    events.progress = [](const std::string &) {};
    TriageOptions options = *batch[0].triage;
    options.jobs = options_.triageJobs;
    options.flags = options_.flags;
    if (auto error = triage(cases, options, events)) {
      const Refused refused{Status::Failed, llvm::toString(std::move(error))};
      for (const Job &job : batch) finish(job, errorAnswer(job.id, refused));
    }
  }

  const ServiceOptions options_;
  const std::vector<TaskFile> tasks_;
  const std::unique_ptr<Linter> linter_;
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
  auto linter =
      Linter::create({.flagsOf = [flags = options.flags](const Case &) { return flags; }});
  if (!linter) return linter.takeError();
  auto scratch = ScratchFolder::create();
  if (!scratch) return scratch.takeError();
  std::filesystem::create_directory(scratch->path() / "empty");
  return std::make_unique<PooledService>(std::move(options), std::move(tasks), std::move(*linter),
                                         std::move(*scratch));
}

}  // namespace cutriage
