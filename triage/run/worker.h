// A Python process that runs kernels, and is replaced when one has spoilt it.
#pragma once

#include <atomic>
#include <set>

#include "support/json.h"
#include "support/resident.h"
#include "triage/run/trial.h"

namespace cutriage {

struct WorkerLimits {
  /// For a call, in seconds of the GPU to itself. Each GiB of the task's tensors adds a fifth.
  double callSeconds = 0;
  uint64_t memoryBytes = 0;  ///< Of the host.
  /// The CPU runner counts its steps, so the clock is only a backstop and blames no kernel.
  bool emulated = false;
};

/// It takes over a process that an earlier run has kept, if there is one, and keeps its own.
class Worker {
 public:
  /// `calling` counts the workers that share the GPU's time at the moment.
  Worker(Command command, WorkerLimits limits, std::atomic<unsigned> &calling);
  Worker(const Worker &) = delete;
  ~Worker();

  /// Starts importing PyTorch and opening the GPU, and does not wait for it. Of the kept ones it
  /// prefers one that holds the task.
  llvm::Error warmUp(const Path &task = {});

  Measurement measure(const Trial &trial);

  /// Frees all that the worker holds. The next trial gets a new one.
  void retire();

  /// No kernel has run in it yet.
  bool isFresh() const { return !child_.hasRun; }
  /// The task whose tensors it holds, and their size; or 0.
  std::pair<Path, uint64_t> held() const { return {child_.task, child_.taskBytes}; }

  /// What is known of the child in which the kernels run. It goes from one run to the next.
  struct ChildState {
    bool requested = false;  ///< It is running or on its way.
    bool hasRun = false;
    pid_t id = 0;       ///< 0 until it has reported.
    std::string fence;  ///< Stands for the places that it may read.
    Path task;
    uint64_t taskBytes = 0;
    std::set<std::string> libraries;      ///< A hash for each that it has loaded.
    std::vector<std::string> registered;  ///< Those of them that define operators.
  };

 private:
  void adopt(const Path &task);
  void shutDown();
  bool hasEvent(int milliseconds) const;
  /// Null if none came within the time.
  Json nextEvent(int milliseconds);
  /// False when the event ends the trial.
  bool take(const Json &event, Measurement &seen);
  void watch(const Trial &trial, Measurement &seen);
  /// Replaces the child if it cannot load the trial's libraries as a new one would.
  llvm::Error makeReadyFor(const Trial &trial);

  const Command command_;
  const std::string fence_;
  WorkerLimits limits_;
  std::atomic<unsigned> &calling_;
  std::optional<Resident> parent_;
  std::string received_;
  ChildState child_;
  std::set<std::string> inherited_;  ///< The child's libraries from earlier runs.
};

}  // namespace cutriage
