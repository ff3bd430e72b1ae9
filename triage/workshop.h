// Shares the cores among lints and builds. A build is split at once, or waits to make up a batch.
#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <set>

#include "analyzer/frontend/dialect.h"
#include "emulator/cpu_build.h"
#include "lint/linter.h"
#include "triage/build/build.h"
#include "triage/build/build_queue.h"
#include "triage/build/headers.h"
#include "triage/machine.h"

namespace cutriage {

Forecast forecastOf(const LintResult &lint);

struct Order {
  Path path;
  std::string source;
  Forecast forecast = Forecast::None;
  Recipe recipe;
  bool alone = false;   ///< A plain build, and none from a batch.
  bool patch = false;   ///< It comes late and by itself, and so waits for more of its kind.
  bool isSlow = false;  ///< Its run will be, and so should start before the batches are done.
  bool runs = true;     ///< False for a kernel without a task, of which only nvcc's word is wanted.
  std::function<void(const Build &)> done;
  /// For the warm front end, which takes an extension's files as one, and its flags as Clang does.
  std::optional<Case> joined;
};

/// Those with which the warm front end reads it.
llvm::Expected<BuildFlags> flagsOf(const Order &order, const Machine &machine);

class Workshop {
 public:
  using Chore = std::function<void()>;

  /// `cpu` builds what is to run, where kernels run on the CPU; else it is null.
  Workshop(const Machine &machine, BuildCache cache, CpuBuilder *cpu,
           std::function<void(const std::string &)> progress);

  /// Before `run`: has it split the builds of these kernels where that is faster than batches.
  llvm::Error allowSplits(size_t kernels);
  /// After that: what an order of this text will need, and can be done while lint still starts.
  std::vector<Chore> preparationsFor(const Path &path, const std::string &source);

  /// Returns when the lints, and all that came of them, are done.
  void run(std::deque<Chore> lints);

  /// Around work on another thread that ends with further lints. It takes none of the jobs.
  void expectLints();
  void addExpectedLints(std::deque<Chore> lints);

  /// Ahead of the lints. From any thread.
  void post(Chore chore);

  /// From a chore, which may do the build itself. `done` is called from a chore too. An error means
  /// that the kernel includes what is no regular file, and then it is not called.
  llvm::Error order(Order order);

  /// Around work on another thread that may post a chore.
  void hold();
  void release();

 private:
  using Clock = std::chrono::steady_clock;

  void serve();
  bool arePatchesDue() const;
  void report();
  void build(const Batch &batch);
  bool isSplitDue() const;
  void flush();
  /// What does not split waits for a batch.
  void split(const std::shared_ptr<Unit> &unit);
  void enqueue(const std::shared_ptr<Unit> &unit);
  void finish(const Unit &unit, const Build &build);
  void deliver(const Order &order, Build build);

  const Machine &machine_;
  const BuildCache cache_;
  CpuBuilder *const cpu_;
  const std::function<void(const std::string &)> progress_;
  HeaderIndex headers_;
  std::optional<Dialect> dialect_;  ///< Only where builds are split.
  bool splitsAll_ = false, isSplitPrepared_ = false;

  std::mutex mutex_;  ///< Guards all below.
  std::condition_variable changed_;
  std::deque<Chore> lints_, chores_;
  BuildQueue queue_;
  Batch patches_;
  std::deque<std::shared_ptr<Unit>>
      early_;  ///< To be split while the others wait for their batches.
  std::map<size_t, std::vector<Order>> orders_;  ///< By the index of their unit.
  /// That index, for each text and recipe that a further order can share.
  std::map<std::pair<std::string, Recipe>, size_t> underWay_;
  std::set<std::string> foreseenHeaders_;
  size_t ordered_ = 0, built_ = 0;
  unsigned linting_ = 0, choring_ = 0, building_ = 0, splitting_ = 0, held_ = 0, expected_ = 0;
  Clock::time_point lastLintStart_, firstPatch_;
  std::string lastStatus_;
};

}  // namespace cutriage
