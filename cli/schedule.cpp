#include "cli/schedule.h"

#include <condition_variable>
#include <map>
#include <mutex>
#include <set>
#include <thread>

#include "llvm/ADT/ArrayRef.h"
#include "support/parallel.h"

namespace cutriage {
namespace {

/// So many slow tasks leave all jobs to the others. Each holds a Python process.
constexpr unsigned kSpareRecorders = 3;

class Scheduler {
 public:
  explicit Scheduler(const Schedule &schedule) : schedule_(schedule) {
    makeReady(schedule.itemsWithoutTask);
  }

  /// Has the calling thread prepare tasks until none is left. It keeps the lock from one task to
  /// the next, so that no spare thread takes its place and starts a Python of its own.
  void prepareTasks(llvm::function_ref<void(size_t)> prepare) {
    std::unique_lock lock(mutex_);
    while (nextTask_ < schedule_.itemsOfTask.size()) {
      if (started_.size() >= schedule_.jobs) {
        const auto due = *std::prev(started_.end(), schedule_.jobs) + schedule_.patience;
        if (Clock::now() < due) {
          changed_.wait_until(lock, due);
          continue;
        }
      }
      const size_t task = nextTask_++;
      const auto start = started_.insert(Clock::now());
      lock.unlock();
      prepare(task);
      lock.lock();
      started_.erase(start);
      makeReady(schedule_.itemsOfTask[task]);
      changed_.notify_all();
    }
  }

  /// Waits for the first item that is ready. One must be left.
  size_t takeItem() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return !ready_.empty(); });
    const llvm::ArrayRef<size_t> items = ready_.extract(ready_.begin()).mapped();
    makeReady(items.drop_front());
    return items.front();
  }

 private:
  using Clock = std::chrono::steady_clock;

  void makeReady(llvm::ArrayRef<size_t> items) {
    if (!items.empty()) ready_[items.front()] = items;
  }

  const Schedule &schedule_;
  std::mutex mutex_;
  std::condition_variable changed_;
  size_t nextTask_ = 0;
  std::multiset<Clock::time_point> started_;        ///< Of the tasks that are being prepared.
  std::map<size_t, llvm::ArrayRef<size_t>> ready_;  ///< What is left of each list, by its first.
};

}  // namespace

void runSchedule(const Schedule &schedule, llvm::function_ref<void(size_t task)> prepare,
                 llvm::function_ref<void(size_t item)> work) {
  Scheduler scheduler(schedule);
  std::vector<std::jthread> recorders(
      std::min<size_t>(schedule.jobs + kSpareRecorders, schedule.itemsOfTask.size()));
  for (std::jthread &recorder : recorders)
    recorder = std::jthread([&] { scheduler.prepareTasks(prepare); });
  size_t items = schedule.itemsWithoutTask.size();
  for (const std::vector<size_t> &list : schedule.itemsOfTask) items += list.size();
  parallelFor(items, schedule.jobs, [&](size_t) { work(scheduler.takeItem()); });
}

}  // namespace cutriage
