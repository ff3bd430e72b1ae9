// Builds a batch so that each member's verdict is that of a plain build.
#pragma once

#include <utility>
#include <vector>

#include "triage/build/build.h"
#include "triage/build/nvcc.h"
#include "triage/build/unit.h"

namespace cutriage {

/// Each member is in exactly one of the lists.
struct BatchResult {
  std::vector<std::pair<std::shared_ptr<Unit>, Build>> finished;
  /// Those, now marked `alone`, for which the batch and lint's forecast disagree.
  Batch again;
  /// Those that a neighbour's error stopped, or the parts of a batch that failed with no member to
  /// blame or took far too long.
  std::vector<Batch> parts;
};

BatchResult buildBatch(const Batch &batch, const BuildTools &compiler, const BuildCache &cache);

}  // namespace cutriage
