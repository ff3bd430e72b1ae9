#include "triage/pipeline.h"

#include <algorithm>
#include <chrono>
#include <set>

#include "llvm/Support/FormatVariadic.h"
#include "support/parallel.h"
#include "triage/compile/batch_build.h"
#include "triage/compile/build_queue.h"
#include "triage/compile/headers.h"
#include "triage/host_error.h"
#include "triage/run/worker_pool.h"
#include "triage/verdict.h"

namespace cutriage {
namespace {

using Clock = std::chrono::steady_clock;

/// How long the last lints may hold up the builds. A latecomer costs a batch of its own.
constexpr auto kGraceForLints = std::chrono::seconds(10);

Forecast forecastOf(const LintResult &lint) {
  const auto expects = [&](llvm::StringRef cause) {
    return llvm::any_of(lint.findings, [&](const Finding &finding) {
      return finding.severity == Severity::Error && finding.cause == cause;
    });
  };
  if (lint.compiles)
    return expects("build.unresolved-symbol") ? Forecast::Unresolved : Forecast::Builds;
  return expects("build.resource-limit") ? Forecast::FailsAtPtxas : Forecast::FailsEarly;
}

/// A case whose label is not current.
struct Work {
  size_t index = 0;
  std::string source;
  Label label;
  bool hasTask = false;
};

class Pipeline {
 public:
  Pipeline(const std::vector<TriageCase> &cases, const Machine &machine, const TriageEvents &events)
      : cases_(cases),
        machine_(machine),
        events_(events),
        headers_(machine.compiler),
        queue_(machine.jobs) {}

  llvm::Error run(const std::function<llvm::Expected<std::unique_ptr<Linter>>()> &makeLinter) {
    for (size_t index = 0; index < cases_.size(); ++index) admit(index);
    unfinished_ = work_.size();
    if (work_.empty()) return llvm::Error::success();
    if (auto error = BuildCache::open(machine_.compiler).moveInto(cache_)) return error;
    if (auto error = makeLinter().moveInto(linter_)) return error;
    if (auto error = startWorkers()) return error;
    parallelFor(machine_.jobs, machine_.jobs, [&](size_t) { serve(); });
    workers_.reset();
    return llvm::Error::success();
  }

 private:
  const Case &kernelOf(const Work &work) const { return cases_[work.index].kernel; }

  void complain(size_t index, const std::string &message) {
    const std::scoped_lock lock(eventMutex_);
    if (events_.inputProblem) events_.inputProblem(index, message);
  }

  /// The hash of the task's file, which is empty where there is none to read.
  std::string taskHash(size_t index) {
    const Case &kernel = cases_[index].kernel;
    if (!kernel.taskPath) return "";
    if (const auto known = taskHashes_.find(*kernel.taskPath); known != taskHashes_.end())
      return known->second;
    auto text = readFile(*kernel.taskPath);
    if (text) return taskHashes_[*kernel.taskPath] = sha256(*text);
    complain(index, llvm::toString(text.takeError()));
    return "";
  }

  void admit(size_t index) {
    const auto &[kernel, stored] = cases_[index];
    const auto bytes = llvm::expectedToOptional(readFile(kernel.path));
    Label label = blankLabel(machine_, bytes ? sha256(*bytes) : "", taskHash(index));
    auto source = readSource(kernel);
    if (!source) {
      const std::string message = llvm::toString(source.takeError());
      complain(index, message);
      judgeNotRun(withoutPath(message, kernel), false, label);
      events_.labelled(index, label, false);
    } else if (stored && isCurrent(*stored, label)) {
      events_.labelled(index, *stored, true);
    } else {
      const bool hasTask = !label.taskSha256.empty();
      if (hasTask) unreadTasks_.insert(*kernel.taskPath);
      work_.push_back({index, std::move(*source), std::move(label), hasTask});
    }
  }

  /// A label does not depend on how its kernel's path was spelt.
  static std::string withoutPath(llvm::StringRef message, const Case &kernel) {
    message.consume_front(kernel.path.string() + ": ");
    return message.str();
  }

  llvm::Error startWorkers() {
    const size_t runnable = std::ranges::count(work_, true, &Work::hasTask);
    if (!machine_.gpu || runnable == 0) return llvm::Error::success();
    auto command = pythonModule(machine_.compiler.torch, "worker");
    if (!command) return command.takeError();
    command->arguments.push_back(machine_.gpu->torchDevice);
    // The trace names the check that failed. Looking up the lines of its frames would take minutes.
    command->environment.insert({{"TORCH_SHOW_CPP_STACKTRACES", "1"},
                                 {"TORCH_DISABLE_ADDR2LINE", "1"},
                                 {"OMP_NUM_THREADS", "1"}});
    workers_.emplace(*command, std::min<size_t>(machine_.workers, runnable), machine_.limits,
                     machine_.gpu->bytes);
    return llvm::Error::success();
  }

  /// One job: it builds what is ready, and else lints.
  void serve() {
    std::unique_lock lock(mutex_);
    const auto unlocked = [&](unsigned &running, const auto &step) {
      ++running;
      lock.unlock();
      step();
      lock.lock();
      --running;
      changed_.notify_all();
    };
    while (unfinished_ != 0) {
      if (const std::optional<Batch> batch = queue_.take()) {
        report(building_ + 1);
        unlocked(building_, [&] { build(*batch); });
      } else if (started_ > 0 && !unreadTasks_.empty()) {
        // The first lint has the front end parse PyTorch's headers meanwhile.
        const Path task = unreadTasks_.extract(unreadTasks_.begin()).value();
        unlocked(preparing_, [&] { linter_->prepare(task); });
      } else if (started_ < work_.size()) {
        Work &work = work_[started_++];
        lastLintStart_ = Clock::now();
        report(building_);
        unlocked(linting_, [&] { lint(work); });
      } else if (queue_.hasWaiting() &&
                 (linting_ == 0 || Clock::now() > lastLintStart_ + kGraceForLints)) {
        queue_.flush();
        changed_.notify_all();
      } else {
        report(building_);
        changed_.wait_for(lock, std::chrono::seconds(1));
      }
    }
  }

  void report(unsigned building) {
    const std::string status =
        llvm::formatv("linted {0}, built {1}, {2} building", started_ - linting_, built_, building);
    if (!events_.progress || status == std::exchange(lastStatus_, status)) return;
    const std::scoped_lock lock(eventMutex_);
    events_.progress(status);
  }

  void lint(Work &work) {
    const Case &kernel = kernelOf(work);
    Forecast forecast = Forecast::None;
    if (auto result = linter_->lint(kernel)) {
      forecast = forecastOf(*result);
      work.label.findings = std::move(result->findings);
      if (!result->inputProblem.empty())
        complain(work.index, kernel.path.string() + ": " + result->inputProblem);
    } else {
      work.label.diagnostics.push_back(
          {.stage = "lint",
           .severity = "note",
           .message = withoutPath(llvm::toString(result.takeError()), kernel)});
    }

    if (const auto cached = cache_->find(work.source)) return onBuilt(work, *cached);
    auto unit = makeUnit(kernel.path, work.source, forecast, headers_);
    if (!unit) {
      const std::string message = llvm::toString(unit.takeError());
      complain(work.index, message);
      judgeNotRun(withoutPath(message, kernel), false, work.label);
      return finish(work);
    }
    unit->index = &work - work_.data();
    const std::scoped_lock lock(mutex_);
    queue_.add(std::make_shared<Unit>(std::move(*unit)));
  }

  void build(const Batch &batch) {
    BatchResult result = buildBatch(batch, machine_.compiler, *cache_);
    {
      const std::scoped_lock lock(mutex_);
      for (auto &unit : result.again) queue_.add(std::move(unit));
      for (Batch &half : result.halves) queue_.add(std::move(half));
      changed_.notify_all();
    }
    for (const auto &[unit, build] : result.finished) {
      // The cache only saves time. Its key does not cover a kernel's own headers.
      if (build.status != Build::Status::Unfinished && unit->localHeaders.empty())
        llvm::consumeError(cache_->store(unit->source, build));
      onBuilt(work_[unit->index], build);
    }
  }

  void onBuilt(Work &work, const Build &build) {
    {
      const std::scoped_lock lock(mutex_);
      ++built_;
    }
    if (build.status != Build::Status::Unfinished)
      work.label.compiles = build.status != Build::Status::CompileError;
    // Without a task nothing says that the file is meant to be an extension.
    const bool needsModule = work.hasTask || build.status != Build::Status::NoModule;
    if (build.status == Build::Status::Built && work.hasTask && workers_)
      return workers_->submit(
          *kernelOf(work).taskPath,
          [this, &work, build](const Measure &measure) { runOnGpu(work, build, measure); });

    llvm::append_range(work.label.diagnostics, build.diagnostics);
    if (build.status != Build::Status::Built && needsModule) {
      judgeBuild(build, work.source, work.label);
    } else {
      std::erase_if(work.label.diagnostics, [](const Diagnostic &d) { return d.stage == "link"; });
      judgeNotRun("it compiles, but " + (work.hasTask ? machine_.whyNoGpu : "it has no task"),
                  false, work.label);
    }
    finish(work);
  }

  void runOnGpu(Work &work, const Build &build, const Measure &measure) {
    const Path &task = *kernelOf(work).taskPath;
    const Examination examination = examine({task, build.library, build.moduleName}, measure);
    if (build.batched && examination.first.stage == Measurement::Stage::Open) {
      // Any member's global object may have stopped the library from opening.
      const std::scoped_lock lock(mutex_);
      --built_;
      queue_.add(std::make_shared<Unit>(Unit{.index = static_cast<size_t>(&work - work_.data()),
                                             .source = work.source,
                                             .outline = outlineSource(work.source),
                                             .alone = true}));
      return changed_.notify_all();
    }
    llvm::append_range(work.label.diagnostics, build.diagnostics);
    judgeRun(examination, work.label);
    if (isTaskAtFault(examination.first))
      complain(work.index, task.string() + ": " + work.label.reason);
    finish(work);
  }

  void finish(Work &work) {
    {
      const std::scoped_lock lock(eventMutex_);
      events_.labelled(work.index, work.label, false);
    }
    work = {};
    const std::scoped_lock lock(mutex_);
    if (--unfinished_ == 0) changed_.notify_all();
  }

  const std::vector<TriageCase> &cases_;
  const Machine &machine_;
  const TriageEvents &events_;
  std::map<Path, std::string> taskHashes_;
  std::vector<Work> work_;
  std::optional<BuildCache> cache_;
  std::unique_ptr<Linter> linter_;
  HeaderIndex headers_;
  std::optional<WorkerPool> workers_;
  std::mutex eventMutex_;

  std::mutex mutex_;  ///< Guards all below.
  std::condition_variable changed_;
  BuildQueue queue_;
  std::set<Path> unreadTasks_;
  size_t started_ = 0, built_ = 0, unfinished_ = 0;
  unsigned preparing_ = 0, linting_ = 0, building_ = 0;
  Clock::time_point lastLintStart_;
  std::string lastStatus_;
};

}  // namespace

llvm::Error runPipeline(const std::vector<TriageCase> &cases, const Machine &machine,
                        const std::function<llvm::Expected<std::unique_ptr<Linter>>()> &makeLinter,
                        const TriageEvents &events) {
  return Pipeline(cases, machine, events).run(makeLinter);
}

}  // namespace cutriage
