// Gathers units until a batch is worth its fixed cost. Not thread-safe.
#pragma once

#include <deque>
#include <map>
#include <optional>

#include "triage/build/unit.h"

namespace cutriage {

class BuildQueue {
 public:
  explicit BuildQueue(unsigned jobs) : jobs_(jobs) {}

  void add(std::shared_ptr<Unit> unit);
  void add(Batch batch) { ready_.push_back(std::move(batch)); }

  /// Makes batches of all that waits, as many as keep the jobs busy.
  void flush();

  /// The next batch to build, if one is ready.
  std::optional<Batch> take();

  /// Those that the batches leave free, for the kernels that fail and those with rare headers.
  unsigned spareJobs() const { return std::max(jobs_ / 8, 1U); }

  bool hasWaiting() const { return !pools_.empty(); }

 private:
  unsigned jobs_;
  /// In the order in which they are built. Those that fail are quick, and what survives them needs
  /// another round. The GPU needs longest for the slow ones.
  enum class Kind { Fails, Slow, Usual };
  std::map<std::pair<Kind, Recipe>, Batch> pools_;
  std::deque<Batch> ready_;
};

}  // namespace cutriage
