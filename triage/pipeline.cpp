#include "triage/pipeline.h"

#include <algorithm>

#include "corpus/record.h"
#include "lint/candidate/binding_file.h"
#include "triage/attempt.h"
#include "triage/diagnose/causes.h"
#include "triage/diagnose/host_error.h"
#include "triage/diagnose/verdict.h"
#include "triage/emulation.h"
#include "triage/recording_queue.h"
#include "triage/workshop.h"

namespace cutriage {
namespace {

/// A label does not depend on how its kernel's path was spelt.
std::string withoutPath(llvm::StringRef message, const Case &kernel) {
  message.consume_front(kernel.path.string() + ": ");
  return message.str();
}

/// A candidate's CUDA is known only after lint.
constexpr const char *kAnyExtension = "#include <torch/extension.h>\n";

bool isBuilt(const Build &build) { return build.status == Build::Status::Built; }

/// By the one that is least like PyTorch's own build. Empty where none came to an end.
std::string howBuilt(const std::vector<Build> &builds) {
  std::optional<Build::Method> method;
  for (const Build &build : builds)
    if (build.status != Build::Status::Unfinished && build.status != Build::Status::Unsupported)
      method = std::max(build.method, method.value_or(build.method));
  return method ? nameOf(*method) : "";
}

bool changesModel(const Trial &trial) { return trial.referenceWeights || trial.evalMode; }

/// A case whose label is not current. One thread at a time works on it, but for its builds.
struct Work {
  size_t index = 0;
  std::string source;
  Harness harness;
  Label label;
  bool hasTask = false;
  std::optional<Candidate> candidate;

  std::vector<Order> originals;  ///< The kernel, or a candidate's extensions.
  std::vector<Order> orders;     ///< Those, or the repairs that are being tried.
  std::vector<Build> builds;
  size_t awaited = 0;

  std::optional<Trial> trial;  ///< The one that gave the outcome.
  std::shared_ptr<const Reading> reading;
  ModelFaults model;
  std::unique_ptr<Attempts> attempts;
  std::optional<Attempt> attempt;  ///< The one that is being built.
};

class Pipeline {
 public:
  Pipeline(const std::vector<TriageCase> &cases, const Machine &machine, const TriageEvents &events)
      : cases_(cases), machine_(machine), events_(events) {}

  llvm::Error run(const std::function<llvm::Expected<std::unique_ptr<Linter>>()> &makeLinter) {
    for (size_t index = 0; index < cases_.size(); ++index) admit(index);
    if (work_.empty()) return llvm::Error::success();
    auto cache = BuildCache::open(machine_.compiler, machine_.buildsFolder);
    if (!cache) return cache.takeError();
    if (auto error = makeLinter().moveInto(linter_)) return error;
    if (auto error = Sifter::create(machine_.flags, machine_.harness).moveInto(sifter_))
      return error;
    if (auto error = startWorkers()) return error;
    workshop_.emplace(machine_, *cache, cpu_.get(), [this](const std::string &status) {
      const std::scoped_lock lock(eventMutex_);
      if (events_.progress) events_.progress(status);
    });

    if (workers_ && machine_.splitsBuilds())
      if (auto error = workshop_->allowSplits(work_.size())) return error;

    std::deque<Workshop::Chore> lints;
    std::vector<RecordingQueue::Entry> recordings;
    std::map<Path, size_t> places;
    for (Work &work : work_) {
      const Case &kernel = kernelOf(work);
      std::deque<Workshop::Chore> *queue = &lints;
      if (work.hasTask && !kernel.isCandidate) {
        const auto [place, isNew] = places.try_emplace(*kernel.taskPath, recordings.size());
        if (isNew) recordings.push_back({*kernel.taskPath});
        queue = &recordings[place->second].lints;
      }
      llvm::append_range(lints, workshop_->preparationsFor(
                                    kernel.path, kernel.isCandidate ? kAnyExtension : work.source));
      queue->emplace_back([this, &work] { start(work); });
    }
    // Without a task to wait for, this has the front end parse PyTorch's headers meanwhile.
    if (Case first = kernelOf(work_.front()); first.taskPath && !first.isCandidate) {
      first.taskPath.reset();
      lints.emplace_front([this, first] { llvm::consumeError(linter_->lint(first).takeError()); });
    }
    const RecordingQueue recording(std::move(recordings), std::max(machine_.jobs, 2U), *linter_,
                                   *workshop_);
    workshop_->run(std::move(lints));
    workers_.reset();
    return llvm::Error::success();
  }

 private:
  using Step = void (Pipeline::*)(Work &);

  const Case &kernelOf(const Work &work) const { return cases_[work.index].kernel; }

  void complain(size_t index, const std::string &message) {
    const std::scoped_lock lock(eventMutex_);
    if (events_.inputProblem) events_.inputProblem(index, message);
  }

  /// The hash of the task, which is empty where there is none to read.
  std::string taskHash(size_t index) {
    const Case &kernel = cases_[index].kernel;
    if (!kernel.taskPath) return "";
    if (const auto known = taskHashes_.find(*kernel.taskPath); known != taskHashes_.end())
      return known->second;
    auto digest = taskDigest(*kernel.taskPath);
    if (digest) return taskHashes_[*kernel.taskPath] = *digest;
    complain(index, llvm::toString(digest.takeError()));
    return "";
  }

  bool isRedone(const Label &stored) const {
    return machine_.force || (machine_.wholeBuilds && stored.build == nameOf(Build::Method::Split));
  }

  void admit(size_t index) {
    const auto &[kernel, stored] = cases_[index];
    const auto bytes = llvm::expectedToOptional(readBytes(kernel));
    auto source = readSource(kernel);
    auto harness = source ? harnessOf(kernel, *source, machine_.harness) : source.takeError();
    Label label = blankLabel(machine_, bytes ? sha256(*bytes) : "", taskHash(index),
                             harness ? *harness : Harness());
    if (harness) noteLocalFiles(machine_, kernel, *source, label);
    if (!harness) {
      const std::string message = llvm::toString(harness.takeError());
      complain(index, message);
      judgeNotRun(withoutPath(message, kernel), false, label);
      events_.labelled(index, label, false);
    } else if (stored && !isRedone(*stored) && isCurrent(*stored, label)) {
      events_.labelled(index, *stored, true);
    } else {
      const bool hasTask = !label.taskSha256.empty();
      work_.push_back({index, std::move(*source), std::move(*harness), std::move(label), hasTask});
    }
  }

  llvm::Error startWorkers() {
    std::vector<Case> runnable;
    for (const Work &work : work_)
      if (work.hasTask)
        runnable.push_back({.path = kernelOf(work).path, .taskPath = kernelOf(work).taskPath});
    if (!machine_.runsKernels() || runnable.empty()) return llvm::Error::success();
    auto setup = workerSetup(machine_, runnable);
    if (!setup) return setup.takeError();
    if (machine_.emulates) {
      if (auto error = CpuBuilder::create(machine_.flags.architecture).moveInto(cpu_)) return error;
      cpu_->equip(setup->worker);
    } else {
      emulation_.emplace(machine_, runnable);
    }
    threads_ = std::max(1U, machine_.jobs / setup->count);
    workers_.emplace(std::move(*setup));
    return llvm::Error::success();
  }

  /// An error means that nothing is to be built: the kernel is past a limit, which nvcc would meet
  /// with no limit at all, or it is a candidate that cannot be read.
  llvm::Error planBuilds(Work &work) {
    const Case &kernel = kernelOf(work);
    auto result = linter_->lint(kernel);
    if (!result && kernel.isCandidate) return result.takeError();
    const auto noteGap = [&](const std::string &message) {
      work.label.diagnostics.push_back({.stage = "lint", .severity = "note", .message = message});
    };
    work.originals = {{.path = kernel.path,
                       .source = work.source,
                       .recipe = {.needsModule = !definesOnlyOperators(work.source)}}};
    if (!result) {
      noteGap(withoutPath(llvm::toString(result.takeError()), kernel));
      return llvm::Error::success();
    }
    if (result->refused) return failure(kernel.path, result->reason);
    if (!result->inputProblem.empty()) {
      complain(work.index, kernel.path.string() + ": " + withoutPath(result->inputProblem, kernel));
      noteGap("lint did not finish, or could not use the task");
    }
    work.label.findings = result->findings;
    work.originals.front().forecast = forecastOf(*result);
    work.reading = result->reading;
    if (work.reading) work.candidate.emplace(kernel, work.source, work.reading, machine_.flags);
    if (work.candidate) work.originals = work.candidate->orders();
    return llvm::Error::success();
  }

  void start(Work &work) {
    if (auto error = planBuilds(work)) return giveUp(work, std::move(error));
    if (work.candidate && work.candidate->settle(machine_.emulates, work.label))
      return finish(work);
    // It may have no extension to build.
    if (auto error = cpu_ && work.originals.empty() ? cpu_->prepare() : llvm::Error::success())
      return giveUp(work, std::move(error));
    work.orders = work.originals;
    for (Order &order : work.orders)
      order.isSlow = firstErrorFor(Outcome::Timeout, work.label.findings) != nullptr ||
                     firstErrorFor(Outcome::DeviceFault, work.label.findings) != nullptr;
    prepareTask(work);
    buildAll(work, &Pipeline::onBuilt);
  }

  /// Where each kernel has a worker to itself, that computes the reference during the build.
  void prepareTask(const Work &work) {
    const auto builds = [](const Order &order) { return order.forecast == Forecast::Builds; };
    if (!work.hasTask || !machine_.gpu || work_.size() > machine_.workers ||
        !llvm::all_of(work.orders, builds))
      return;
    Trial trial = trialOf(work, {});
    trial.errand = "prepare";
    workers_->submit(trial.task, [trial](const Measure &measure) { measure(trial); });
  }

  void giveUp(Work &work, llvm::Error error) {
    const std::string message = llvm::toString(std::move(error));
    complain(work.index, message);
    judgeNotRun(withoutPath(message, kernelOf(work)), false, work.label);
    finish(work);
  }

  /// Takes the next step when the last of the work's orders is done.
  void buildAll(Work &work, Step next) {
    const auto arrive = [this, &work, next] {
      std::unique_lock lock(buildMutex_);
      if (--work.awaited != 0) return;
      lock.unlock();
      (this->*next)(work);
    };
    work.builds.assign(work.orders.size(), {});
    work.awaited = work.orders.size() + 1;
    for (size_t place = 0; place < work.orders.size(); ++place) {
      Order order = work.orders[place];
      order.runs = work.hasTask;
      const auto done = order.done = [&work, place, arrive](const Build &build) {
        work.builds[place] = build;
        arrive();
      };
      if (auto error = workshop_->order(std::move(order))) {
        const std::string message = llvm::toString(std::move(error));
        complain(work.index, message);
        done({.status = Build::Status::Unsupported,
              .problem = withoutPath(message, kernelOf(work))});
      }
    }
    arrive();
  }

  /// The step follows the job, on a job of the workshop.
  void onWorker(Work &work, const std::function<Step(const Measure &)> &job) {
    workshop_->hold();
    workers_->submit(*kernelOf(work).taskPath, [this, &work, job](const Measure &measure) {
      if (const Step next = job(measure); next == &Pipeline::finish)
        finish(work);
      else
        workshop_->post([this, &work, next] { (this->*next)(work); });
      workshop_->release();
    });
  }

  void onBuilt(Work &work) {
    // Without a task nothing says that the file is meant to be an extension.
    const auto failed = llvm::find_if(work.builds, [&](const Build &build) {
      return build.status != Build::Status::Built &&
             (work.hasTask || build.status != Build::Status::NoModule);
    });
    if (!work.builds.empty())
      work.label.compiles = (failed != work.builds.end() ? *failed : work.builds.back()).compiles();
    work.label.build = howBuilt(work.builds);
    if (failed != work.builds.end()) {
      const size_t place = failed - work.builds.begin();
      llvm::append_range(work.label.diagnostics, failed->diagnostics);
      judgeBuild(*failed, work.orders[place].source, work.label);
      if (work.candidate) work.candidate->amend(static_cast<int>(place), nullptr, work.label);
      return workshop_->post([this, &work] { planRepairs(work); });
    }
    Candidate::dropBuildFindings(work.label);
    const std::string foreign = work.candidate && machine_.gpu
                                    ? work.candidate->whyForeign(machine_.flags.architecture)
                                    : "";
    if (work.hasTask && workers_ && foreign.empty())
      return onWorker(work, [this, &work](const Measure &measure) { return run(work, measure); });

    keepWarnings(work);
    const std::string lacking = work.hasTask ? machine_.whyNoGpu : "it has no task";
    judgeNotRun(foreign.empty() ? "it compiles, but " + lacking : foreign, false, work.label);
    if (work.candidate) work.candidate->amend(-1, nullptr, work.label);
    finish(work);
  }

  /// The lines of an extension are not those of its candidate.
  static void keepWarnings(Work &work) {
    if (work.candidate) return;
    llvm::copy_if(work.builds.front().diagnostics, std::back_inserter(work.label.diagnostics),
                  [](const Diagnostic &diagnostic) { return diagnostic.stage != "link"; });
  }

  Trial trialOf(const Work &work, llvm::ArrayRef<Build> builds) const {
    Trial trial{.task = *kernelOf(work).taskPath,
                .candidate = work.candidate ? work.candidate->request() : "",
                .harness = work.harness,
                .threads = threads_};
    trial.weightSeed = trial.harness.seed;
    if (work.trial) {
      std::tie(trial.small, trial.work, trial.setting) =
          std::tie(work.trial->small, work.trial->work, work.trial->setting);
      trial.gridSides = work.trial->gridSides;
      trial.harness.castsIntegers = work.trial->harness.castsIntegers;
    }
    const bool registers = llvm::any_of(work.originals, [](const Order &order) {
      return llvm::StringRef(order.joined ? *order.joined->source : order.source)
          .contains("TORCH_LIBRARY");
    });
    for (const Build &build : builds)
      trial.extensions.push_back({build.library, build.moduleName, build.folder, registers});
    return trial;
  }

  Step run(Work &work, const Measure &measure) {
    // What lies in other files counts for the words that the experiments look for.
    std::string text = work.source, code;
    for (const Order &order : work.originals) {
      text += order.joined ? *order.joined->source : "";
      code += order.joined ? *order.joined->source : order.source;
    }
    const Prospect prospect{text,
                            work.label.findings,
                            machine_.budget,
                            machine_.emulates,
                            emulation_ ? emulation_->measureOf(work.orders) : measure,
                            code};
    Trial trial = trialOf(work, work.builds);
    trial.likelyHangs =
        firstErrorOf({Cause::EndlessLoop, Cause::Deadlock}, work.label.findings) != nullptr;
    trial.mayHang = firstErrorFor(Outcome::Timeout, work.label.findings) != nullptr;
    trial.likelyFaults = firstErrorFor(Outcome::DeviceFault, work.label.findings) != nullptr;
    Examination examination = examine(trial, prospect, measure);
    if (machine_.gpu && work.candidate && work.candidate->lacksCode())
      examination.harnessObjections.emplace_back("builds it with flags that give this GPU no code");
    // Any member's global object may have stopped a batch's library from opening, and a symbol
    // that only Clang's code needs that of a split build.
    const auto isShortcut = [](const Build &build) {
      return build.method == Build::Method::Batch || build.method == Build::Method::Split;
    };
    if (examination.first.stage == Measurement::Stage::Open &&
        llvm::any_of(work.builds, isShortcut))
      return &Pipeline::buildAlone;
    keepWarnings(work);
    judgeRun(examination, work.label);
    if (work.candidate) work.candidate->amend(-1, &examination.first, work.label);
    if (isTaskAtFault(examination.first))
      complain(work.index, examination.trial.task.string() + ": " + work.label.reason);
    work.trial = examination.trial;
    work.model = {examination.mends, examination.isAllInModel || !changesModel(*work.trial),
                  examination.isAllInModel};
    return isFailure(work.label.outcome) ? &Pipeline::planRepairs : &Pipeline::finish;
  }

  void buildAlone(Work &work) {
    for (Order &order : work.orders) order.alone = true;
    buildAll(work, &Pipeline::onBuilt);
  }

  bool takesRepairs(const Work &work) const {
    // No patch of the CUDA mends a candidate's Python, its weights or its mode too.
    const bool wrapperFails =
        work.label.outcome == Outcome::PythonError || (work.trial && changesModel(*work.trial));
    return work.hasTask && workers_ && machine_.budget.runs != 0 &&
           (!wrapperFails || !work.model.mends.empty());
  }

  void planRepairs(Work &work) {
    if (!takesRepairs(work) || !isFailure(work.label.outcome)) return finish(work);
    Case kernel = kernelOf(work);
    kernel.source = work.source;
    work.attempts =
        std::make_unique<Attempts>(std::move(kernel), work.reading, work.originals, *linter_,
                                   *sifter_, machine_, work.label, work.model);
    buildRepair(work);
  }

  void buildRepair(Work &work) {
    work.attempt = work.attempts->next();
    if (!work.attempt) return finish(work);
    work.orders = work.attempt->orders;
    for (Order &order : work.orders) order.patch = true;
    buildAll(work, &Pipeline::onRepairBuilt);
  }

  void onRepairBuilt(Work &work) {
    onWorker(work, [this, &work](const Measure &measure) {
      return mends(*work.attempt, work, measure) ? &Pipeline::finish : &Pipeline::buildRepair;
    });
  }

  bool mends(const Attempt &attempt, Work &work, const Measure &measure) const {
    if (!llvm::all_of(work.builds, isBuilt)) {
      work.label.experiments.push_back(recordOf(
          experiment::kPatch, Outcome::NotRun, attempt.repair.message + ": it could not be built"));
      return false;
    }
    Trial patched = trialOf(work, work.builds);
    patched.candidate = attempt.request;
    return tryRepair(
        {attempt.repair, work.source, patched, work.trial, machine_.emulates, machine_.budget},
        measure, work.label);
  }

  void finish(Work &work) {
    const std::scoped_lock lock(eventMutex_);
    events_.labelled(work.index, work.label, false);
    work = {};
  }

  const std::vector<TriageCase> &cases_;
  const Machine &machine_;
  const TriageEvents &events_;
  std::map<Path, std::string> taskHashes_;
  std::vector<Work> work_;
  std::unique_ptr<Linter> linter_;
  std::unique_ptr<Sifter> sifter_;
  std::unique_ptr<CpuBuilder> cpu_;
  std::optional<Workshop> workshop_;
  std::optional<Emulation> emulation_;  ///< Only beside a GPU.
  std::optional<WorkerPool> workers_;
  unsigned threads_ = 1;
  std::mutex eventMutex_, buildMutex_;
};

}  // namespace

llvm::Error runPipeline(const std::vector<TriageCase> &cases, const Machine &machine,
                        const std::function<llvm::Expected<std::unique_ptr<Linter>>()> &makeLinter,
                        const TriageEvents &events) {
  return Pipeline(cases, machine, events).run(makeLinter);
}

}  // namespace cutriage
