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

  bool hasWaiting() const { return !pools_.empty(); }

 private:
  unsigned jobs_;
  /// By whether they are expected to get past the front end, and by their flags.
  std::map<std::pair<bool, Recipe>, Batch> pools_;
  std::deque<Batch> ready_;
};

}  // namespace cutriage
