// A Python process that runs kernels, and is replaced when one has spoilt it.
#pragma once

#include <atomic>
#include <memory>

#include "support/descriptor.h"
#include "support/json.h"
#include "support/process.h"
#include "triage/run/trial.h"

namespace cutriage {

struct WorkerLimits {
  /// For a call, in seconds of the GPU to itself. Each GiB of the task's tensors adds a fifth.
  double callSeconds = 0;
  uint64_t memoryBytes = 0;  ///< Of the host.
  /// The CPU runner counts its steps, so the clock is only a backstop and blames no kernel.
  bool emulated = false;
};

/// The processes die with the thread that first started them.
class Worker {
 public:
  /// `calling` counts the workers that share the GPU's time at the moment.
  Worker(Command command, WorkerLimits limits, std::atomic<unsigned> &calling)
      : command_(std::move(command)), limits_(limits), calling_(calling) {}
  Worker(const Worker &) = delete;
  ~Worker() { shutDown(); }

  /// Starts importing PyTorch and opening the GPU, and does not wait for it.
  llvm::Error warmUp();

  Measurement measure(const Trial &trial);

  /// Frees all that the worker holds. The next trial gets a new one.
  void retire();

  /// No kernel has run in it yet.
  bool isFresh() const { return fresh_; }

 private:
  llvm::Error startParent();
  void shutDown();
  /// Null if none came within a moment.
  Json nextEvent();
  /// False when the event ends the trial.
  bool take(const Json &event, Measurement &seen);
  void watch(const Trial &trial, Measurement &seen);

  Command command_;
  WorkerLimits limits_;
  std::atomic<unsigned> &calling_;
  std::optional<ScratchFolder> scratch_;
  std::string received_;
  Child parent_;
  pid_t child_ = 0;         ///< 0 until it has reported.
  bool requested_ = false;  ///< A child is running or on its way.
  bool fresh_ = true;
  std::vector<Path> registered_;  ///< The libraries whose operators the child has.
};

}  // namespace cutriage
