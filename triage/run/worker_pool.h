// Shares the devices among workers, and keeps each kernel's measurement free of the others.
#pragma once

#include <condition_variable>
#include <deque>
#include <list>
#include <map>
#include <mutex>
#include <thread>

#include "triage/run/worker.h"

namespace cutriage {

struct WorkerSetup {
  Command worker;
  Command once;    ///< For compute-sanitizer to run.
  Path sanitizer;  ///< Empty where there is none.
  /// The values of CUDA_VISIBLE_DEVICES among which the workers are dealt out; or none.
  std::vector<std::string> gpus;
  unsigned count = 1;
  WorkerLimits limits;
  uint64_t deviceBytes = 0;   ///< Of all devices. It bounds the tasks that are held at once.
  std::vector<Path> tasks;    ///< Those that will come, for which a kept worker may be ready.
  bool keepsChildren = true;  ///< Else the next run gets a process in which no kernel has run.
};

class WorkerPool {
 public:
  explicit WorkerPool(WorkerSetup setup);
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
    Slot(const WorkerSetup &setup, const std::string &gpu, std::atomic<unsigned> &calling);
    std::string gpu;
    std::atomic<unsigned> &calling;
    Worker worker;
    Path task;                  ///< The one that it works on; empty while it waits.
    uint64_t claim = 0;         ///< The device memory that is set aside for its worker.
    bool wantsMachine = false;  ///< Its trial ran out of memory or time beside the others.
    std::thread thread;
  };
  /// What the other workers do while one has the machine. Only ending frees their memory.
  enum class Others { Wait, End };

  bool sharesGpus() const { return slots_.size() > 1 && !setup_.limits.emulated; }
  void serve(Slot &slot, const Path &likelyTask);
  /// Without the lock, and not while a trial has the machine.
  void beside(std::unique_lock<std::mutex> &lock, llvm::function_ref<void()> step);
  /// 0 while its size is unknown.
  uint64_t claimOf(const Path &task) const;
  /// Beside what the other workers on the slot's GPU hold.
  bool hasRoom(const Slot &slot, const Path &task) const;
  std::list<Job>::iterator choose(const Slot &slot, const Path &lastTask);
  Measurement measure(Slot &slot, Trial trial);
  Measurement measureOnce(Slot &slot, const Trial &trial);
  Measurement measureShared(Slot &slot, const Trial &trial);
  Measurement measureAlone(Slot &slot, const Trial &trial, Others others);

  const WorkerSetup setup_;
  std::map<std::string, std::atomic<unsigned>> calling_;  ///< For each GPU.
  std::mutex mutex_;
  std::condition_variable changed_;
  std::list<Job> jobs_;
  std::map<Path, uint64_t> taskBytes_;
  std::map<std::string, Measurement> brokenTasks_;  ///< By the task and how it is prepared.
  unsigned measuring_ = 0;
  bool reserved_ = false;  ///< One trial has the machine, or waits to have it.
  bool draining_ = false;  ///< Those that want the machine get it one after another.
  bool closing_ = false;
  std::deque<Slot> slots_;
};

}  // namespace cutriage
