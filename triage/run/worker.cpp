#include "triage/run/worker.h"

#include <sys/stat.h>

#include <chrono>
#include <csignal>
#include <cstring>
#include <fstream>
#include <nlohmann/json.hpp>

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "support/limits.h"
#include "support/readable.h"

namespace cutriage {

CUTRIAGE_JSON_FIELDS(Worker::ChildState, requested, hasRun, id, fence, task, taskBytes, libraries,
                     registered)

namespace {

using Stage = Measurement::Stage;
using Ending = Measurement::Ending;
using Clock = std::chrono::steady_clock;

constexpr int kPollMilliseconds = 50;
/// For the stages in which none of the kernel's code runs.
constexpr double kHarnessSeconds = 300;
constexpr auto kTimeToDie = std::chrono::seconds(60);
/// A process never unloads an extension, so a child that has more is not kept.
constexpr size_t kMostKeptLibraries = 100;

std::string shortHash(std::string_view text) { return sha256(text).substr(0, 16); }

/// Landlock knows a folder by its inode, and so not one that was made anew under the same name.
std::string fenceOf(const Command &command) {
  std::string places;
  for (const Path &place : llvm::concat<const Path>(command.readable, readableByAll())) {
    struct stat status{};
    ::stat(place.c_str(), &status);
    places += llvm::formatv("{0} {1} {2}\n", status.st_dev, status.st_ino, place.string());
  }
  return shortHash(places);
}

/// In the order of the stages after Start. Any other name is the last stage.
Stage stageNamed(const std::string &name) {
  static constexpr std::array kNames = {"task", "change", "open", "load", "fill", "call"};
  return static_cast<Stage>(1 + (llvm::find(kNames, name) - kNames.begin()));
}

bool loadsCandidate(const Trial &trial, const Measurement &seen) {
  return seen.stage == Stage::Load && !trial.candidate.empty();
}

double secondsAllowed(const Trial &trial, const Measurement &seen, const WorkerLimits &limits) {
  const double share = trial.likelyHangs && !limits.emulated ? 0.2 : 1;
  if (seen.stage == Stage::Call)
    return share * limits.callSeconds * (1 + 0.2 * (seen.taskBytes >> 30));
  if (seen.stage != Stage::Open && seen.stage != Stage::Load) return kHarnessSeconds;
  // A candidate draws its weights as it loads, which can be gigabytes.
  const double toLoad = (loadsCandidate(trial, seen) ? 24 : 6) * limits.callSeconds;
  // A call gets far longer on the CPU, and loading is no slower there.
  return limits.emulated ? std::min(toLoad, std::max(limits.callSeconds, kHarnessSeconds)) : toLoad;
}

/// Without the libraries that all workers share.
uint64_t privateBytes(pid_t process) {
  uint64_t size = 0, resident = 0, shared = 0;
  std::ifstream("/proc/" + std::to_string(process) + "/statm") >> size >> resident >> shared;
  return (resident - shared) * ::getpagesize();
}

std::string describeEnd(int status) {
  if (status >= 0) return "the process exited with status " + std::to_string(status);
  return llvm::formatv("the process died of signal {0} (SIG{1})", -status, ::sigabbrev_np(-status));
}

/// A kernel shares the worker's descriptors, so any text can arrive.
bool isEvent(const Json &event) {
  const auto isText = [&](const char *key) { return event.value(key, Json("")).is_string(); };
  const auto isInteger = [&](const char *key) {
    return event.value(key, Json(0)).is_number_integer();
  };
  return event.is_object() && isText("event") && isText("stage") && isText("output") &&
         isInteger("pid") && isInteger("status") && isInteger("task_bytes");
}

}  // namespace

Worker::Worker(Command command, WorkerLimits limits, std::atomic<unsigned> &calling)
    : command_(std::move(command)), fence_(fenceOf(command_)), limits_(limits), calling_(calling) {}

Worker::~Worker() {
  if (child_.libraries.size() > kMostKeptLibraries || !received_.empty()) retire();
  if (!parent_ || !received_.empty()) return;
  parent_->clearFolders();
  // The CPU runner's device is a process too.
  const unsigned children = !child_.requested ? 0 : limits_.emulated ? 2 : 1;
  std::move(*parent_).keep(child_.fence + shortHash(child_.task.native()), dumpJson(child_),
                           children);
}

void Worker::adopt(const Path &task) {
  parent_ = Resident::take(command_, fence_ + shortHash(task.native()));
  if (!parent_) return;
  child_ = Json::parse(parent_->note());
  inherited_ = child_.libraries;
  // The child may have started or died meanwhile.
  Measurement ignored;
  while (parent_ && hasEvent(0)) take(nextEvent(0), ignored);
  if (child_.fence != fence_) retire();
}

llvm::Error Worker::warmUp(const Path &task) {
  if (!parent_) adopt(task);
  if (!parent_)
    if (auto error = Resident::start(command_, /*logs=*/true).moveInto(parent_)) return error;
  if (child_.requested) return llvm::Error::success();
  if (auto error = parent_->sendFence(command_.readable, command_.sandbox)) return error;
  child_ = {.requested = true, .fence = fence_};
  inherited_.clear();
  return llvm::Error::success();
}

void Worker::shutDown() {
  parent_.reset();
  child_ = {};
  received_.clear();
}

bool Worker::hasEvent(int milliseconds) const {
  return received_.find('\n') != std::string::npos ||
         hasInput(parent_->process().socket.get(), milliseconds);
}

Json Worker::nextEvent(int milliseconds) {
  if (!hasEvent(milliseconds)) return nullptr;
  if (received_.find('\n') == std::string::npos) {
    char chunk[1 << 14];
    const ssize_t count = ::read(parent_->process().socket.get(), chunk, sizeof chunk);
    if (count <= 0) {
      const auto log = llvm::expectedToOptional(readFile(parent_->scratch() / Resident::kLog));
      shutDown();
      return {{"event", "ended"}, {"status", 1}, {"output", log.value_or("")}};
    }
    if (received_.size() > kMostJsonBytes) received_.clear();
    received_.append(chunk, count);
  }
  const size_t end = received_.find('\n');
  if (end == std::string::npos) return nullptr;
  Json event = Json::parse(received_.substr(0, end), nullptr, false);
  received_.erase(0, end + 1);
  return isEvent(event) ? event : nullptr;
}

bool Worker::take(const Json &event, Measurement &seen) {
  const std::string kind = event.is_null() ? "" : event.value("event", "");
  if (kind == "started") {
    // It is killed by this number later, from outside the sandbox.
    if (const pid_t named = event.value("pid", 0); ::getpgid(named) == parent_->process().id)
      child_.id = named;
  } else if (kind == "stage") {
    seen.stage = stageNamed(event.value("stage", ""));
    seen.taskBytes = event.value("task_bytes", seen.taskBytes);
  } else if (kind == "measured") {
    readMeasurement(event, seen);
    return false;
  } else if (kind == "ended") {
    seen.ending = Ending::Died;
    seen.error = describeEnd(event.value("status", 0));
    seen.output = event.value("output", "");
    // No bug of a kernel sends this signal, and its label must not outlast the cause.
    if (event.value("status", 0) == -SIGKILL)
      seen.unsupported = "its process was killed, as happens when the machine runs out of memory";
    child_ = {};
    return false;
  }
  return true;
}

void Worker::watch(const Trial &trial, Measurement &seen) {
  double charged = 0;
  auto last = Clock::now();
  for (bool going = true; going;) {
    const Stage stage = seen.stage;
    const bool shares = stage == Stage::Call && !limits_.emulated;
    if (shares) ++calling_;
    const Json event = nextEvent(kPollMilliseconds);
    // The GPU serves its processes in turn, so a call is charged only its share of the time.
    const unsigned sharers = shares ? calling_-- : 1;
    const auto now = Clock::now();
    charged += std::chrono::duration<double>(now - std::exchange(last, now)).count() / sharers;

    going = take(event, seen);
    if (seen.stage != stage) charged = 0;
    if (!going) break;
    if (const double allowed = secondsAllowed(trial, seen, limits_); charged > allowed) {
      seen.ending = Ending::TimedOut;
      seen.error = llvm::formatv("no end after {0:f1} s", allowed);
    } else if (child_.id != 0 && privateBytes(child_.id) > limits_.memoryBytes) {
      seen.ending = Ending::OverMemory;
      seen.error = llvm::formatv("over {0} MiB of host memory", limits_.memoryBytes >> 20);
    }
    going = seen.ending == Ending::Returned;
  }
}

llvm::Error Worker::makeReadyFor(const Trial &trial) {
  if (auto error = warmUp(trial.task)) return error;
  if (!trial.errand.empty()) return llvm::Error::success();
  std::vector<std::string> libraries, registering;
  for (const Extension &extension : trial.extensions) {
    libraries.push_back(shortHash(extension.library.native()));
    if (extension.registers) registering.push_back(libraries.back());
  }
  const bool clashes = !child_.registered.empty() && child_.registered != registering;
  // Its static variables would be as an earlier run has left them.
  const bool isUsed =
      llvm::any_of(libraries, [&](const std::string &one) { return inherited_.contains(one); });
  if ((trial.fresh || clashes || isUsed) && !isFresh()) retire();
  if (auto error = warmUp(trial.task)) return error;
  child_.libraries.insert(libraries.begin(), libraries.end());
  child_.registered = std::move(registering);
  child_.hasRun = true;
  return llvm::Error::success();
}

Measurement Worker::measure(const Trial &trial) {
  if (auto error = makeReadyFor(trial))
    return {.ending = Ending::Died, .error = llvm::toString(std::move(error))};
  parent_->process().send(requestFor(trial, limits_.memoryBytes / 4));
  Measurement seen;
  watch(trial, seen);
  // A model's constructor may launch kernels too.
  if (limits_.emulated && seen.ending == Ending::TimedOut &&
      (seen.stage == Stage::Call || loadsCandidate(trial, seen)))
    seen.unsupported = "it takes too long on the CPU: " + seen.error;
  const bool holdsTask = trial.errand.empty() || trial.errand == "prepare";
  if (child_.task != trial.task || !holdsTask) child_.taskBytes = 0;
  child_.task = trial.task;
  if (holdsTask) child_.taskBytes = std::max(child_.taskBytes, seen.taskBytes);
  if (seen.ending != Ending::Returned || (seen.faulted && !limits_.emulated) || seen.scribbled ||
      seen.leaked || seen.spoiltTheHarness() || seen.ranOutOfMemory() || trial.fresh)
    retire();
  return seen;
}

void Worker::retire() {
  Measurement ignored;
  const auto deadline = Clock::now() + kTimeToDie;
  for (; child_.requested; take(nextEvent(kPollMilliseconds), ignored)) {
    if (child_.id != 0) ::kill(child_.id, SIGKILL);
    if (Clock::now() > deadline) return shutDown();
  }
  child_ = {};
}

}  // namespace cutriage
