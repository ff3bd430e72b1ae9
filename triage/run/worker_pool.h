// Shares the GPU among workers, and keeps each kernel's measurement free of the others.
#pragma once

#include <condition_variable>
#include <deque>
#include <list>
#include <map>
#include <mutex>
#include <thread>

#include "triage/run/worker.h"

namespace cutriage {

class WorkerPool {
 public:
  /// `deviceBytes` bounds how many workers hold a large task at once.
  WorkerPool(const Command &worker, unsigned count, WorkerLimits limits, uint64_t deviceBytes);
  /// Finishes the jobs first.
  ~WorkerPool();

  /// The job runs on a thread of the pool, by preference one whose worker holds the task already.
  void submit(const Path &task, std::function<void(const Measure &)> job);

 private:
  struct Job {
    Path task;
    std::function<void(const Measure &)> run;
  };
  struct Slot {
    Slot(const Command &command, WorkerLimits limits, std::atomic<unsigned> &calling)
        : worker(command, limits, calling) {}
    Worker worker;
    Path task;  ///< The one that it works on; empty while it waits.
    std::thread thread;
  };

  void serve(Slot &slot);
  std::list<Job>::iterator choose(const Path &lastTask);
  Measurement measure(Slot &slot, const Trial &trial);
  Measurement measureShared(Slot &slot, const Trial &trial);
  Measurement measureAlone(Slot &slot, const Trial &trial);

  const uint64_t deviceBytes_;
  std::atomic<unsigned> calling_ = 0;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::list<Job> jobs_;
  std::map<Path, uint64_t> taskBytes_;
  std::map<Path, Measurement> brokenTasks_;
  unsigned measuring_ = 0;
  bool reserved_ = false;  ///< One trial has the machine, or waits to have it.
  bool closing_ = false;
  std::deque<Slot> slots_;
};

}  // namespace cutriage
