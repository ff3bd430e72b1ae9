// Runs a kernel, and runs it again with one thing changed where that can tell why it failed.
#pragma once

#include <vector>

#include "triage/label.h"
#include "triage/run/trial.h"

namespace cutriage {

struct Examination {
  Measurement first;  ///< The trial that the outcome is that of.
  std::vector<Experiment> experiments;
  /// It fails again and again on poisoned memory, and passes again and again on zeros.
  bool needsZeroedMemory = false;
};

Outcome outcomeOf(const Measurement &seen);

Examination examine(const Trial &trial, const Measure &measure);

}  // namespace cutriage
