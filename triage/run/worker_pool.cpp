#include "triage/run/worker_pool.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "triage/run/sanitizer.h"

namespace cutriage {
namespace {

using Stage = Measurement::Stage;
using Ending = Measurement::Ending;

/// The originals, a kernel's copies, and the filled memory around them.
constexpr uint64_t kCopiesOfTask = 4;

/// What an earlier kernel's stray write can cause in the same process.
bool mayBeInherited(const Measurement &seen) {
  return seen.ending == Ending::Died || seen.faulted || seen.scribbled || seen.spoiltTheHarness();
}

/// While other workers fault, even PyTorch's own kernels in a fresh one can end so.
bool mayBeBystander(const Measurement &seen) {
  return llvm::StringRef(seen.error + seen.cudaError).contains("unspecified launch failure");
}

/// A call's share of the GPU does not count what the others do between their calls, nor the time
/// that the driver takes to report a fault while it deals with theirs.
bool mayBeHeldUp(const Trial &trial, const Measurement &seen) {
  return seen.ending == Ending::TimedOut && seen.stage == Stage::Call && !trial.mayHang;
}

/// PyTorch's message gives the size that was refused.
bool askedForMoreThan(uint64_t bytes, const Measurement &seen) {
  double gibibytes = 0;
  const llvm::StringRef size = llvm::StringRef(seen.error).split("Tried to allocate ").second;
  return !size.split(" GiB").first.getAsDouble(gibibytes) && gibibytes * (1 << 30) > bytes;
}

/// A kept worker may come from a run in another folder.
Path absoluteTask(const Path &task) {
  std::error_code ignored;
  return std::filesystem::absolute(task, ignored);
}

Command onGpu(Command command, const std::string &gpu) {
  if (!gpu.empty()) command.environment["CUDA_VISIBLE_DEVICES"] = gpu;
  return command;
}

}  // namespace

WorkerPool::Slot::Slot(const WorkerSetup &setup, const std::string &gpu,
                       std::atomic<unsigned> &calling)
    : gpu(gpu), calling(calling), worker(onGpu(setup.worker, gpu), setup.limits, calling) {}

WorkerPool::WorkerPool(WorkerSetup setup) : setup_(std::move(setup)) {
  for (unsigned made = 0; made < setup_.count; ++made) {
    const std::string gpu = setup_.gpus.size() > 1 ? setup_.gpus[made % setup_.gpus.size()] : "";
    slots_.emplace_back(setup_, gpu, calling_[gpu]);
  }
  for (const auto &[place, slot] : llvm::enumerate(slots_)) {
    const Path task = setup_.tasks.empty() ? Path() : setup_.tasks[place % setup_.tasks.size()];
    slot.thread = std::thread(&WorkerPool::serve, this, std::ref(slot), absoluteTask(task));
  }
}

WorkerPool::~WorkerPool() {
  {
    const std::scoped_lock lock(mutex_);
    closing_ = true;
  }
  changed_.notify_all();
  for (Slot &slot : slots_) slot.thread.join();
}

void WorkerPool::submit(const Path &task, std::function<void(const Measure &)> job) {
  const std::scoped_lock lock(mutex_);
  jobs_.push_back({absoluteTask(task), std::move(job)});
  changed_.notify_all();
}

uint64_t WorkerPool::claimOf(const Path &task) const {
  const auto known = taskBytes_.find(task);
  return known == taskBytes_.end() ? 0 : known->second * kCopiesOfTask;
}

bool WorkerPool::hasRoom(const Slot &slot, const Path &task) const {
  uint64_t claimed = 0;
  for (const Slot &other : slots_)
    if (&other != &slot && other.gpu == slot.gpu) claimed += other.claim;
  const uint64_t room = setup_.deviceBytes / std::max<size_t>(setup_.gpus.size(), 1);
  return claimed == 0 || claimed + claimOf(task) <= room;
}

std::list<WorkerPool::Job>::iterator WorkerPool::choose(const Slot &slot, const Path &lastTask) {
  const auto isHeld = [&](const Job &job) { return job.task == lastTask && slot.claim != 0; };
  const auto isFree = [&](const Job &job) {
    return std::ranges::find(slots_, job.task, &Slot::task) == slots_.end() &&
           hasRoom(slot, job.task);
  };
  const auto canShare = [&](const Job &job) {
    return claimOf(job.task) != 0 && hasRoom(slot, job.task);
  };
  auto job = std::ranges::find_if(jobs_, isHeld);
  if (job == jobs_.end()) job = std::ranges::find_if(jobs_, isFree);
  if (job == jobs_.end()) job = std::ranges::find_if(jobs_, canShare);
  return job;
}

void WorkerPool::beside(std::unique_lock<std::mutex> &lock, llvm::function_ref<void()> step) {
  changed_.wait(lock, [&] { return !draining_; });
  ++measuring_;
  lock.unlock();
  step();
  lock.lock();
  --measuring_;
  changed_.notify_all();
}

void WorkerPool::serve(Slot &slot, const Path &likelyTask) {
  std::unique_lock lock(mutex_);
  // A worker that cannot start says so at its first trial.
  beside(lock, [&] { llvm::consumeError(slot.worker.warmUp(likelyTask)); });
  Path lastTask;
  if (const auto [task, bytes] = slot.worker.held(); bytes != 0) {
    taskBytes_.try_emplace(lastTask = task, bytes);
    slot.claim = claimOf(task);
  }
  const auto workOn = [&](const Path &task, const auto &step) {
    slot.task = task;
    lock.unlock();
    step();
    lock.lock();
    slot.task.clear();
    changed_.notify_all();
  };
  const auto runErrand = [&](const char *errand, const Path &task) {
    Measurement seen;
    workOn(task, [&] { seen = measureShared(slot, {.task = task, .errand = errand}); });
    slot.claim = 0;
    return seen;
  };
  const auto lacksRoom = [&](const Job &job) { return !hasRoom(slot, job.task); };
  // The CPU runner makes a large task smaller, so only its run tells the size.
  const bool asksSize = sharesGpus();

  while (!closing_ || !jobs_.empty()) {
    const auto chosen = choose(slot, lastTask);
    if (chosen == jobs_.end()) {
      if (slot.claim != 0 && std::ranges::any_of(jobs_, lacksRoom))
        runErrand("release", lastTask);
      else
        changed_.wait(lock);
      continue;
    }
    const Path task = lastTask = chosen->task;
    if (asksSize && !taskBytes_.contains(task)) {
      const uint64_t bytes = runErrand("size", task).taskBytes;
      taskBytes_[task] = bytes;
      continue;
    }
    const Job job = std::move(*chosen);
    jobs_.erase(chosen);
    slot.claim = claimOf(task);
    workOn(task, [&] { job.run([&](const Trial &trial) { return measure(slot, trial); }); });
  }
  // One that a fault has ended is replaced now, so that the next run finds it ready.
  beside(lock, [&] {
    if (setup_.keepsChildren)
      llvm::consumeError(slot.worker.warmUp());
    else
      slot.worker.retire();
  });
}

Measurement WorkerPool::measure(Slot &slot, Trial trial) {
  trial.task = absoluteTask(trial.task);
  const std::string task =
      trial.task.string() + dumpJson(preparationOf(trial.harness)) + std::to_string(trial.setting);
  {
    const std::scoped_lock lock(mutex_);
    if (brokenTasks_.contains(task)) return brokenTasks_.at(task);
  }
  Measurement seen = measureShared(slot, trial);
  // An experiment is not worth stopping all others for, and its failure is not the task's.
  if (trial.change.kind != experiment::kOwnCall || !trial.boundaryCase.empty()) return seen;
  if (sharesGpus() && mayBeHeldUp(trial, seen)) seen = measureAlone(slot, trial, Others::Wait);
  if (seen.ranOutOfMemory() && !askedForMoreThan(setup_.deviceBytes, seen))
    seen = measureAlone(slot, trial, Others::End);

  const std::scoped_lock lock(mutex_);
  if (seen.stage == Stage::Task) brokenTasks_[task] = seen;
  uint64_t &bytes = taskBytes_[trial.task];
  bytes = std::max(bytes, seen.taskBytes);
  slot.claim = claimOf(trial.task);
  return seen;
}

Measurement WorkerPool::measureOnce(Slot &slot, const Trial &trial) {
  if (!trial.sanitizer.empty())
    return runSanitizer(setup_.sanitizer, onGpu(setup_.once, slot.gpu), trial);
  if (trial.change.kind != experiment::kSerialStreams) return slot.worker.measure(trial);
  // CUDA reads this when a process starts.
  Command serial = onGpu(setup_.worker, slot.gpu);
  serial.environment["CUDA_LAUNCH_BLOCKING"] = "1";
  Worker worker(serial, setup_.limits, slot.calling);
  Measurement seen = worker.measure(trial);
  worker.retire();
  return seen;
}

Measurement WorkerPool::measureShared(Slot &slot, const Trial &trial) {
  Measurement seen;
  std::unique_lock lock(mutex_);
  beside(lock, [&] {
    const bool fresh = slot.worker.isFresh();
    seen = measureOnce(slot, trial);
    // The CPU runner's device is another process, which each trial starts afresh. A GPU's driver
    // starts its processes one after another, so none is started in vain.
    const bool ownFault = seen.faulted && (setup_.limits.emulated || trial.likelyFaults);
    if (!fresh && mayBeInherited(seen) && !seen.ranOutOfMemory() && !ownFault)
      seen = measureOnce(slot, trial);
    if (mayBeBystander(seen) && !ownFault) seen = measureOnce(slot, trial);
    // The workers that other runs have kept may hold the memory, even that for a start.
    if ((seen.ranOutOfMemory() || seen.stage == Stage::Start) && trial.sanitizer.empty() &&
        endKeptResidents())
      seen = measureOnce(slot, trial);
  });
  return seen;
}

Measurement WorkerPool::measureAlone(Slot &slot, const Trial &trial, Others others) {
  // The others go on until each wants the machine too, or has no work. So one pause serves many.
  std::unique_lock lock(mutex_);
  slot.wantsMachine = true;
  changed_.notify_all();
  const auto isAtWork = [](const Slot &other) {
    return !other.task.empty() && !other.wantsMachine;
  };
  changed_.wait(
      lock, [&] { return !reserved_ && (draining_ || std::ranges::none_of(slots_, isAtWork)); });
  reserved_ = draining_ = true;
  changed_.wait(lock, [&] { return measuring_ == 0; });
  lock.unlock();

  if (others == Others::End)
    for (Slot &other : slots_) other.worker.retire();
  Measurement seen = slot.worker.measure(trial);

  lock.lock();
  reserved_ = slot.wantsMachine = false;
  draining_ = std::ranges::any_of(slots_, &Slot::wantsMachine);
  changed_.notify_all();
  return seen;
}

}  // namespace cutriage
