#include "triage/run/worker.h"

#include <fcntl.h>
#include <poll.h>

#include <chrono>
#include <csignal>
#include <cstring>
#include <fstream>
#include <nlohmann/json.hpp>

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "support/limits.h"

namespace cutriage {
namespace {

using Stage = Measurement::Stage;
using Ending = Measurement::Ending;
using Clock = std::chrono::steady_clock;

constexpr int kPollMilliseconds = 50;
/// For the stages in which none of the kernel's code runs.
constexpr double kHarnessSeconds = 300;
constexpr auto kTimeToDie = std::chrono::seconds(60);

/// In the order of the stages after Start. Any other name is the last stage.
Stage stageNamed(const std::string &name) {
  static constexpr std::array kNames = {"task", "change", "open", "load", "fill", "call"};
  return static_cast<Stage>(1 + (llvm::find(kNames, name) - kNames.begin()));
}

double secondsAllowed(const Trial &trial, const Measurement &seen, const WorkerLimits &limits) {
  const double share = trial.likelyHangs && !limits.emulated ? 0.2 : 1;
  if (seen.stage == Stage::Call)
    return share * limits.callSeconds * (1 + 0.2 * (seen.taskBytes >> 30));
  // A candidate draws its weights as it loads, which can be gigabytes.
  if (seen.stage == Stage::Load && !trial.candidate.empty()) return 24 * limits.callSeconds;
  if (seen.stage == Stage::Open || seen.stage == Stage::Load) return 6 * limits.callSeconds;
  return kHarnessSeconds;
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

llvm::Error Worker::startParent() {
  if (auto error = ScratchFolder::create().moveInto(scratch_)) return error;
  command_.folder = scratch_->path();
  const Descriptor log(
      ::open((command_.folder / "worker.log").c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
  return startPeer(command_, log.get()).moveInto(parent_);
}

llvm::Error Worker::warmUp() {
  if (parent_.id == 0)
    if (auto error = startParent()) return error;
  if (!requested_) parent_.send("+");
  requested_ = true;
  return llvm::Error::success();
}

void Worker::shutDown() {
  parent_.stop();
  child_ = 0;
  requested_ = false;
  fresh_ = true;
  received_.clear();
}

Json Worker::nextEvent() {
  if (received_.find('\n') == std::string::npos) {
    pollfd polled{parent_.socket.get(), POLLIN, 0};
    if (::poll(&polled, 1, kPollMilliseconds) <= 0) return nullptr;
    char chunk[1 << 14];
    const ssize_t count = ::read(parent_.socket.get(), chunk, sizeof chunk);
    if (count <= 0) {
      const auto log = llvm::expectedToOptional(readFile(command_.folder / "worker.log"));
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
    if (const pid_t named = event.value("pid", 0); ::getpgid(named) == parent_.id) child_ = named;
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
    child_ = 0;
    requested_ = false;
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
    const Json event = nextEvent();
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
    } else if (child_ != 0 && privateBytes(child_) > limits_.memoryBytes) {
      seen.ending = Ending::OverMemory;
      seen.error = llvm::formatv("over {0} MiB of host memory", limits_.memoryBytes >> 20);
    }
    going = seen.ending == Ending::Returned;
  }
}

Measurement Worker::measure(const Trial &trial) {
  Measurement seen;
  std::vector<Path> registering;
  for (const Extension &extension : trial.extensions)
    if (extension.registers) registering.push_back(extension.library);
  const bool clashes = !registered_.empty() && registered_ != registering && trial.errand.empty();
  if ((trial.fresh || clashes) && !fresh_) retire();
  if (trial.errand.empty()) registered_ = std::move(registering);
  if (auto error = warmUp())
    return {.ending = Ending::Died, .error = llvm::toString(std::move(error))};
  parent_.send(requestFor(trial, limits_.memoryBytes / 4));
  watch(trial, seen);
  if (limits_.emulated && seen.ending == Ending::TimedOut && seen.stage == Stage::Call)
    seen.unsupported = "it takes too long on the CPU: " + seen.error;
  if (trial.errand.empty()) fresh_ = false;
  if (seen.ending != Ending::Returned || (seen.faulted && !limits_.emulated) || seen.scribbled ||
      seen.leaked || seen.spoiltTheHarness() || seen.ranOutOfMemory() || trial.fresh)
    retire();
  return seen;
}

void Worker::retire() {
  Measurement ignored;
  for (const auto deadline = Clock::now() + kTimeToDie; requested_; take(nextEvent(), ignored)) {
    if (child_ != 0) ::kill(child_, SIGKILL);
    if (Clock::now() > deadline) return shutDown();
  }
  fresh_ = true;
}

}  // namespace cutriage
