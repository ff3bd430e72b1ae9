#include "triage/accept/accept.h"

#include <nlohmann/json.hpp>

#include "lint/linter.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "support/text.h"
#include "triage/diagnose/host_error.h"
#include "triage/diagnose/verdict.h"
#include "triage/workshop.h"

namespace cutriage {
namespace {

using llvm::formatv;
using Status = Check::Status;

/// python/cutriage/_accept/cases.py makes them.
constexpr const char *kCases[] = {
    "",          "size-1",    "batch-1",   "empty", "tile-minus-1", "tile-plus-1",
    "odd-sizes", "strided",   "unaligned", "zeros", "large-values", "large-negative-values",
    "nan",       "infinities"};

std::string nameOf(const std::string &id) { return id.empty() ? "task" : id; }

std::string witnessText(const std::string &id, const RunWitness &witness) {
  return formatv("{0}, line {1}: {2}", nameOf(id), witness.line, witness.message);
}

Check judgeLint(const LintResult &result) {
  for (const Finding &finding : result.findings)
    if (finding.severity == Severity::Error)
      return {"lint", Status::Failed,
              formatv("line {0}: {1} [{2}]", finding.pos.line, finding.message, finding.rule)};
  std::string detail = counted(
      std::ranges::count(result.findings, Severity::Warning, &Finding::severity), "warning");
  if (result.analysis != LintResult::Analysis::Complete)
    detail += "; the analysis is not complete: " + result.reason;
  return {"lint", Status::Passed, detail};
}

Check judgeBuilt(const std::string &name, const Build &build, const std::string &source) {
  if (build.status == Build::Status::Built) return {name};
  Label label;
  judgeBuild(build, source, label);
  return {name, isFailure(label.outcome) ? Status::Failed : Status::Undecided, label.summary};
}

class Gate {
 public:
  Gate(const Machine &machine, Case kernel, Harness harness,
       const std::function<void(const std::string &)> &progress)
      : machine_(machine),
        kernel_(std::move(kernel)),
        task_(*kernel_.taskPath),
        harness_(std::move(harness)),
        progress_(progress) {}

  /// The first is the kernel, and the second, if any, the one that it replaces.
  llvm::Expected<Acceptance> run(std::vector<Order> orders, const LintResult &lint) {
    result_ = {.gpu = machine_.gpu ? machine_.gpu->name : "", .checks = {judgeLint(lint)}};
    if (!lint.compiles) return result_;
    const bool hasBefore = orders.size() > 1;
    if (machine_.emulates) orders.resize(1);
    if (auto error = build(orders)) return error;
    if (const Check built = judgeBuilt("build", builds_[0], orders[0].source);
        built.status != Status::Passed) {
      result_.checks.push_back(built);
      return result_;
    }
    if (orders.size() > 1 && builds_[1].status != Build::Status::Built)
      return failure(orders[1].path, judgeBuilt("", builds_[1], orders[1].source).detail);

    if (auto error = onWorker([&](const Measure &measure) { tryCases(measure); })) return error;
    if (!taskProblem_.empty()) return failure(task_, taskProblem_);
    if (machine_.emulates) {
      result_.checks.push_back({"nvcc", Status::LeftOut, "lint's verdict stands in for its build"});
      result_.checks.push_back(
          {"speed", hasBefore ? Status::Undecided : Status::LeftOut, "it needs a GPU"});
    } else if (result_.verdict() == Acceptance::Verdict::Refused) {
      result_.checks.push_back({"speed", Status::LeftOut, "the kernel is refused already"});
    } else if (auto error = time()) {
      result_.checks.push_back({"speed", Status::Undecided, llvm::toString(std::move(error))});
    }
    return result_;
  }

 private:
  llvm::Error build(const std::vector<Order> &orders) {
    if (machine_.emulates)
      if (auto error = CpuBuilder::create(machine_.flags.architecture).moveInto(cpu_)) return error;
    auto cache = BuildCache::open(machine_.compiler, machine_.buildsFolder);
    if (!cache) return cache.takeError();
    Workshop workshop(machine_, *cache, cpu_.get(), progress_);
    builds_.resize(orders.size());
    std::deque<Workshop::Chore> chores;
    for (size_t place = 0; place < orders.size(); ++place)
      chores.emplace_back([&, place] {
        Order order = orders[place];
        order.done = [this, place](const Build &build) { builds_[place] = build; };
        if (auto error = workshop.order(order))
          order.done(
              {.status = Build::Status::Unfinished, .problem = llvm::toString(std::move(error))});
      });
    workshop.run(std::move(chores));
    return llvm::Error::success();
  }

  /// In a process that has seen no other kernel.
  llvm::Error onWorker(const std::function<void(const Measure &)> &job) const {
    auto setup = workerSetup(machine_, {kernel_});
    if (!setup) return setup.takeError();
    for (Command *command : {&setup->worker, &setup->once})
      *(command->arguments.end() - 2) = "cutriage._accept.serve";  // The device's name is last.
    setup->once.arguments.emplace_back("once");
    setup->keepsChildren = false;
    if (cpu_) cpu_->equip(setup->worker);
    WorkerPool(std::move(*setup)).submit(task_, job);
    return llvm::Error::success();
  }

  Extension extensionOf(size_t place) const {
    return {builds_[place].library, builds_[place].moduleName};
  }

  Trial trialOf(size_t place, const std::string &id) const {
    return {.task = task_,
            .extensions = {extensionOf(place)},
            .harness = harness_,
            .boundaryCase = id,
            .scale = id.starts_with("large-") ? Trial::Scale::Freely : Trial::Scale::No,
            .describe = true,
            .threads = machine_.jobs};
  }

  void tryCases(const Measure &measure) {
    Check watched{"sanitizers", Status::Passed, "the CPU runner's checkers saw nothing"};
    for (const std::string id : kCases) {
      progress_("case " + nameOf(id));
      const Measurement seen = measure(trialOf(0, id));
      if (id.empty() && isTaskAtFault(seen)) {
        taskProblem_ = readHostError(seen).message;
        return;
      }
      const Json extra = Json::parse(seen.extra.empty() ? "{}" : seen.extra);
      result_.cases.push_back({id, judgeCase(id, seen), extra.value("shapes", "")});
      const Json lines = extra.value("lines", Json::object());
      result_.lines.merge(lines.value("all", std::set<unsigned>()));
      result_.linesRun.merge(lines.value("run", std::set<unsigned>()));
      if (!seen.witnesses.empty() && watched.status == Status::Passed)
        watched = {watched.name, Status::Failed, witnessText(id, seen.witnesses.front())};
      if (!seen.unsupported.empty() && watched.status == Status::Passed)
        watched = {watched.name, Status::Undecided, seen.unsupported};
    }
    result_.checks.push_back(machine_.emulates ? watched : sanitize(measure));
  }

  /// The tools are slow, so all but the first get a small case, if the kernel takes one.
  Check sanitize(const Measure &measure) const {
    std::string small;
    for (const CaseResult &tried : result_.cases)
      if ((tried.id == "tile-plus-1" || tried.id == "odd-sizes") &&
          tried.check.status == Status::Passed)
        small = tried.id;
    const std::set<std::pair<std::string, std::string>> runs = {
        {"memcheck", ""}, {"memcheck", small}, {"racecheck", small}, {"synccheck", small}};
    Check check{"sanitizers", Status::Passed, "memcheck, racecheck and synccheck saw nothing"};
    for (const auto &[tool, id] : runs) {
      progress_(tool);
      Trial trial = trialOf(0, id);
      trial.sanitizer = tool;
      const Measurement seen = measure(trial);
      if (!seen.witnesses.empty())
        return {check.name, Status::Failed, witnessText(id, seen.witnesses.front())};
      if (!seen.inapplicable.empty())
        check = {check.name, Status::Undecided, tool + ": " + seen.inapplicable};
    }
    return check;
  }

  llvm::Error time() {
    TimingRequest request{task_, harness_.seed, {{"after", extensionOf(0)}}};
    request.readable = readableFor(machine_, {kernel_});
    std::vector<CaseResult *> timed;
    for (CaseResult &tried : result_.cases) {
      if (tried.check.status != Status::Passed) continue;
      timed.push_back(&tried);
      request.cases.push_back({tried.id, {"after"}});
    }
    if (timed.empty()) return failure("no case could be run");
    // The time of a wrong answer means nothing, and a fault would end the timing.
    const auto admitBefore = [&](const Measure &measure) {
      for (auto &[id, kernels] : request.cases)
        if (judgeCase(id, measure(trialOf(1, id))).status == Status::Passed)
          kernels.emplace_back("before");
    };
    if (builds_.size() > 1) {
      request.kernels["before"] = extensionOf(1);
      if (auto error = onWorker(admitBefore)) return error;
    }

    progress_("timing");
    auto timings = timeKernels(machine_.compiler.torch, machine_.gpu->torchDevice, request);
    if (!timings) return timings.takeError();
    result_.backward = timings->backward;
    for (const auto &[tried, times] : llvm::zip_equal(timed, timings->cases)) tried->times = times;
    Check speed = judgeSpeed(result_.cases);
    if (speed.status == Status::LeftOut && builds_.size() > 1)
      speed = {speed.name, Status::Undecided, "the kernel before is right on none of the cases"};
    result_.checks.push_back(speed);
    return llvm::Error::success();
  }

  const Machine &machine_;
  const Case kernel_;
  const Path task_;
  const Harness harness_;
  const std::function<void(const std::string &)> &progress_;
  std::unique_ptr<CpuBuilder> cpu_;
  std::vector<Build> builds_;
  std::string taskProblem_;
  Acceptance result_;
};

}  // namespace

Check judgeCase(const std::string &id, const Measurement &seen) {
  const std::string name = nameOf(id);
  if (!seen.inapplicable.empty()) return {name, Status::LeftOut, seen.inapplicable};
  const Outcome outcome = outcomeOf(seen);
  const std::string error = readHostError(seen).message;
  if (outcome == Outcome::NotRun)
    return {name, Status::Undecided, seen.unsupported.empty() ? error : seen.unsupported};
  if (outcome == Outcome::HostError && seen.ending == Measurement::Ending::Returned && !id.empty())
    return {name, Status::Refused, error};
  if (!seen.dtype.empty()) return {name, Status::Failed, "it returns " + seen.dtype};
  if (!seen.device.empty()) return {name, Status::Failed, "its result is not on the GPU"};
  if (outcome == Outcome::WrongShape)
    return {name, Status::Failed, "the result is " + seen.shape + ", not " + seen.expectedShape};
  if (const uint64_t wrong = std::max(seen.mismatches, seen.scaledMismatches))
    return {name, seen.randomReference ? Status::Undecided : Status::Failed,
            formatv("{0} of {1} values {2}", wrong, seen.elements,
                    seen.randomReference ? "differ, but the reference is random" : "are wrong")};
  if (isFailure(outcome)) {
    std::string detail = seen.witnesses.empty() ? error : seen.witnesses.front().message;
    if (detail.empty()) detail = seen.cudaError + seen.hung;
    return {name, Status::Failed,
            std::string(outcomeName(outcome)) + (detail.empty() ? "" : ": " + detail)};
  }
  if (seen.scribbled) return {name, Status::Failed, "it writes to memory that is not its own"};
  if (!seen.mutated.empty())
    return {name, Status::Failed, "it overwrites " + llvm::join(seen.mutated, " and ")};
  if (!seen.partial.empty() && seen.elements == 0)
    return {name, Status::LeftOut, "no value was computed: " + seen.partial};
  return {name, Status::Passed, seen.partial.empty() ? seen.reduced : seen.partial};
}

Check judgeSpeed(const std::vector<CaseResult> &cases) {
  std::vector<std::string> slower;
  size_t compared = 0;
  for (const CaseResult &tried : cases) {
    if (!tried.times.contains("before")) continue;
    ++compared;
    if (slowdownOf(tried.times.at("before").total, tried.times.at("after").total).isReal())
      slower.push_back(tried.check.name);
  }
  if (compared == 0) return {"speed", Status::LeftOut, "there is no kernel before it"};
  if (slower.empty()) return {"speed", Status::Passed, "no slower on " + counted(compared, "case")};
  return {"speed", Status::Failed, "slower on " + llvm::join(slower, ", ")};
}

llvm::Expected<Acceptance> accept(const Case &kernel, const std::optional<Case> &before,
                                  const Machine &machine,
                                  const std::function<void(const std::string &)> &progress) {
  std::vector<Order> orders;
  for (const std::optional<Case> &given : {std::optional(kernel), before}) {
    if (!given) continue;
    auto source = readSource(*given);
    if (!source) return source.takeError();
    // A batch builds host code without optimization, which the timing would show.
    orders.push_back({given->path, std::move(*source), Forecast::Builds, {}, /*alone=*/true});
  }
  auto linter = createLinter(machine);
  if (!linter) return linter.takeError();
  progress("lint");
  auto lint = (*linter)->lint(kernel);
  if (!lint) return lint.takeError();
  if (!lint->inputProblem.empty()) return failure(lint->inputProblem);
  auto harness = harnessOf({}, "", machine.harness);
  if (!harness) return harness.takeError();
  return Gate(machine, kernel, *harness, progress).run(std::move(orders), *lint);
}

}  // namespace cutriage
