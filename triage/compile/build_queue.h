// Gathers units until a batch is worth its fixed cost. Not thread-safe.
#pragma once

#include <array>
#include <deque>
#include <optional>

#include "triage/compile/unit.h"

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

  bool hasWaiting() const { return !pools_[0].empty() || !pools_[1].empty() || !pools_[2].empty(); }

 private:
  unsigned jobs_;
  /// Those that are expected to stop in the front end, and the others with fast math and without.
  std::array<Batch, 3> pools_;
  std::deque<Batch> ready_;
};

}  // namespace cutriage
