#include "triage/workshop.h"

#include "analyzer/split/split_job.h"
#include "lint/project/own_flags.h"
#include "llvm/Support/FormatVariadic.h"
#include "support/parallel.h"
#include "support/readable.h"
#include "triage/build/batch_build.h"
#include "triage/build/split_build.h"
#include "triage/diagnose/causes.h"
#include "triage/emulation.h"

namespace cutriage {
namespace {

/// How long the last lints may hold up the builds. A latecomer costs a batch of its own.
constexpr auto kGraceForLints = std::chrono::seconds(10);
/// How long a patch waits for more of its kind, while most jobs are free and while they are not.
constexpr auto kShortGraceForPatches = std::chrono::seconds(10);
constexpr auto kGraceForPatches = std::chrono::seconds(45);
/// PyTorch's headers cost a batch as much as it saves on so many splits.
constexpr size_t kSplitsOfBatch = 40;

}  // namespace

llvm::Expected<BuildFlags> flagsOf(const Order &order, const Machine &machine) {
  BuildFlags flags = machine.flags;
  if (auto error = order.joined ? addOwnFlags(flags, *order.joined) : llvm::Error::success())
    return error;
  return flags;
}

Forecast forecastOf(const LintResult &lint) {
  if (lint.compiles)
    return firstErrorOf(Cause::UnresolvedSymbol, lint.findings) ? Forecast::Unresolved
                                                                : Forecast::Builds;
  return firstErrorOf(Cause::ResourceLimit, lint.findings) ? Forecast::FailsAtPtxas
                                                           : Forecast::FailsEarly;
}

Workshop::Workshop(const Machine &machine, BuildCache cache, CpuBuilder *cpu,
                   std::function<void(const std::string &)> progress)
    : machine_(machine),
      cache_(std::move(cache)),
      cpu_(cpu),
      progress_(std::move(progress)),
      headers_(machine.compiler),
      queue_(machine.jobs) {}

llvm::Error Workshop::allowSplits(size_t kernels) {
  splitsAll_ = kernels <= kSplitsOfBatch * machine_.jobs;
  return Dialect::find().moveInto(dialect_);
}

std::vector<Workshop::Chore> Workshop::preparationsFor(const Path &path,
                                                       const std::string &source) {
  std::vector<Chore> chores;
  if (cpu_ != nullptr || cache_.find(source, withUserFlags({}, machine_.flags))) return chores;
  if (dialect_ && !std::exchange(isSplitPrepared_, true))
    prepareSplit(*dialect_, machine_.flags, {path, source});
  if (splitsAll_) return chores;
  for (const std::string &include : headersInBatch(source)) {
    // Lint has yet to see whether any other is a file that nvcc may be given.
    const bool isInstalled = !include.starts_with('"') && !include.starts_with("</") &&
                             !llvm::StringRef(include).contains("..");
    if (isInstalled && foreseenHeaders_.insert(include).second)
      chores.emplace_back([this, include] { headers_.find(include); });
  }
  return chores;
}

void Workshop::run(std::deque<Chore> lints) {
  expectLints();
  addExpectedLints(std::move(lints));
  parallelFor(machine_.jobs, machine_.jobs, [&](size_t) { serve(); });
}

void Workshop::expectLints() {
  const std::scoped_lock lock(mutex_);
  ++expected_;
}

void Workshop::addExpectedLints(std::deque<Chore> lints) {
  const std::scoped_lock lock(mutex_);
  --expected_;
  std::ranges::move(lints, std::back_inserter(lints_));
  changed_.notify_all();
}

void Workshop::post(Chore chore) {
  const std::scoped_lock lock(mutex_);
  chores_.push_back(std::move(chore));
  changed_.notify_all();
}

void Workshop::hold() {
  const std::scoped_lock lock(mutex_);
  ++held_;
}

void Workshop::release() {
  const std::scoped_lock lock(mutex_);
  --held_;
  changed_.notify_all();
}

bool Workshop::arePatchesDue() const {
  const auto grace =
      4 * (building_ + 1) <= machine_.jobs ? kShortGraceForPatches : kGraceForPatches;
  return !patches_.empty() &&
         (building_ + choring_ + held_ == 0 || Clock::now() > firstPatch_ + grace);
}

/// A split costs four times a kernel's share of a batch, so only the spare jobs make these.
bool Workshop::isSplitDue() const { return !early_.empty() && splitting_ < queue_.spareJobs(); }

void Workshop::flush() {
  // The spare jobs get as many as they finish before the batches.
  while (early_.size() > kSplitsOfBatch * queue_.spareJobs()) {
    queue_.add(std::move(early_.back()));
    early_.pop_back();
  }
  for (auto &unit : std::exchange(patches_, {})) queue_.add(std::move(unit));
  queue_.flush();
  changed_.notify_all();
}

void Workshop::serve() {
  std::unique_lock lock(mutex_);
  const auto unlocked = [&](unsigned &running, const Chore &step) {
    ++running;
    report();
    lock.unlock();
    step();
    lock.lock();
    --running;
    report();
    changed_.notify_all();
  };
  const auto take = [](auto &from) {
    auto first = std::move(from.front());
    from.pop_front();
    return first;
  };
  while (true) {
    const unsigned busy = linting_ + choring_ + building_ + splitting_;
    const bool lintsAreOver =
        linting_ + expected_ == 0 || Clock::now() > lastLintStart_ + kGraceForLints;
    // A kernel that runs on the CPU takes a core too.
    if (cpu_ != nullptr && busy + held_ >= machine_.jobs) {
      changed_.wait(lock);
    } else if (!chores_.empty()) {
      unlocked(choring_, take(chores_));
    } else if (const std::optional<Batch> batch = queue_.take()) {
      unlocked(building_, [&] { build(*batch); });
    } else if (isSplitDue()) {
      unlocked(splitting_, [this, unit = take(early_)] { split(unit); });
    } else if (!lints_.empty()) {
      lastLintStart_ = Clock::now();
      unlocked(linting_, take(lints_));
    } else if (lintsAreOver && (queue_.hasWaiting() || arePatchesDue())) {
      flush();
    } else if (!early_.empty()) {
      unlocked(choring_, [this, unit = take(early_)] { split(unit); });
    } else if (busy + held_ + expected_ != 0) {
      changed_.wait_for(lock, std::chrono::seconds(1));
    } else {
      return;
    }
  }
}

void Workshop::report() {
  const std::string status =
      llvm::formatv("{0} to lint, built {1}, {2} building", lints_.size(), built_, building_);
  if (status != std::exchange(lastStatus_, status)) progress_(status);
}

llvm::Error Workshop::order(Order order) {
  const bool compiles =
      order.forecast == Forecast::Builds || order.forecast == Forecast::Unresolved;
  order.recipe = withUserFlags(std::move(order.recipe), machine_.flags);
  auto localHeaders = findLocalHeaders(order.path, order.source, order.recipe);
  if (!localHeaders) return localHeaders.takeError();
  // The cache's key does not cover a kernel's own headers.
  const bool isShared = localHeaders->empty();
  std::optional<Build> build;
  if (cpu_ != nullptr && order.runs && compiles)
    build = buildForCpu(*cpu_, machine_, order);
  else if (isShared)
    build = cache_.find(order.source, order.recipe);
  if (build && (!order.alone || build->method != Build::Method::Batch)) {
    deliver(order, std::move(*build));
    return llvm::Error::success();
  }

  auto unit =
      std::make_shared<Unit>(makeUnit(order.source, order.recipe, *localHeaders, order.forecast));
  unit->alone |= order.alone;
  unit->isSlow = order.isSlow;
  unit->maySplit = dialect_ && order.runs && !order.alone && canSplit(*unit);
  if (!isShared) unit->readable = foldersOf(order.path);
  std::unique_lock lock(mutex_);
  unit->index = ordered_++;
  if (!order.alone && isShared) {
    const auto [first, isNew] = underWay_.try_emplace({unit->source, unit->recipe}, unit->index);
    if (!isNew) {
      orders_[first->second].push_back(std::move(order));
      return llvm::Error::success();
    }
  }
  const bool isPatch = order.patch;
  orders_[unit->index].push_back(std::move(order));
  lock.unlock();
  if (unit->maySplit && (splitsAll_ || isPatch || unit->alone))
    post([this, unit] { split(unit); });
  else
    enqueue(unit);
  return llvm::Error::success();
}

void Workshop::split(const std::shared_ptr<Unit> &unit) {
  std::unique_lock lock(mutex_);
  const Order order = orders_.at(unit->index).front();
  lock.unlock();
  auto flags = flagsOf(order, machine_);
  auto build = flags ? buildSplit(*unit, order.path, *flags, *dialect_, machine_.compiler)
                     : flags.takeError();
  if (build) return finish(*unit, *build);
  llvm::consumeError(build.takeError());
  unit->maySplit = false;
  enqueue(unit);
}

void Workshop::enqueue(const std::shared_ptr<Unit> &unit) {
  prepareForBatch(*unit, headers_);
  const std::scoped_lock lock(mutex_);
  if (unit->maySplit && (unit->isSlow || unit->index < machine_.jobs)) {
    // One that fails need not wait for the front end that compiles host code.
    early_.insert(unit->forecast >= Forecast::FailsAtPtxas ? early_.begin() : early_.end(), unit);
  } else if (!orders_.at(unit->index).front().patch) {
    queue_.add(unit);
  } else {
    if (patches_.empty()) firstPatch_ = Clock::now();
    patches_.push_back(unit);
  }
  changed_.notify_all();
}

void Workshop::build(const Batch &batch) {
  const auto maySplit = [](const auto &unit) { return unit->maySplit; };
  if (batch.size() < kSplitsOfBatch && llvm::all_of(batch, maySplit)) {
    for (const auto &unit : batch) post([this, unit] { split(unit); });
    return;
  }
  BatchResult result = buildBatch(batch, machine_.compiler, cache_);
  {
    const std::scoped_lock lock(mutex_);
    for (auto &unit : result.again) queue_.add(std::move(unit));
    for (Batch &part : result.parts) queue_.add(std::move(part));
    changed_.notify_all();
  }
  for (const auto &[unit, build] : result.finished) {
    // The cache only saves time.
    if (build.compiles().has_value() && unit->localHeaders.empty())
      llvm::consumeError(cache_.store(unit->source, build, unit->recipe));
    finish(*unit, build);
  }
}

void Workshop::finish(const Unit &unit, const Build &build) {
  std::unique_lock lock(mutex_);
  const std::vector<Order> orders = std::move(orders_.extract(unit.index).mapped());
  underWay_.erase({unit.source, unit.recipe});
  lock.unlock();
  for (const Order &order : orders) deliver(order, build);
}

void Workshop::deliver(const Order &order, Build build) {
  // nvcc accepts what lint expected to fail.
  if (cpu_ != nullptr && order.runs && build.status == Build::Status::Built &&
      build.method != Build::Method::Cpu)
    build = buildForCpu(*cpu_, machine_, order);
  {
    const std::scoped_lock lock(mutex_);
    ++built_;
  }
  order.done(build);
}

}  // namespace cutriage
