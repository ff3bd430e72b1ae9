// Finds arguments that pass a function's own checks.
#pragma once

#include "analyzer/host/entry.h"

namespace cutriage::host {

struct Attempt {
  TaskCall call;  ///< With its text.
  Evaluation evaluation;
  Trace trace;

  /// No check or library call ended it.
  bool passes() const { return evaluation.fits && !evaluation.failed; }
  /// Nor did it read past a list, or run out of steps.
  bool isLegal() const;
  /// In steps, with what it takes to set the call up.
  int64_t cost() const;
};

/// One that no GPU has the memory for does not pass.
Attempt attemptCall(Unit &unit, const Entry &entry, TaskCall call);

/// Changes the arguments that the failing checks compare, and goes on from whichever call has come
/// furthest. Gives the first legal call, or else the best. It takes its steps from `budget`, with
/// those of `start`, and does not try the calls whose text is in `tried`.
Attempt solveChecks(Unit &unit, const Entry &entry, Attempt start, int64_t &budget,
                    std::set<std::string> tried = {});

/// The scenario of a call that the analyzer chose. The caller is trusted to size a tensor that the
/// host code has not measured, and one that stayed as in `origin` while others changed.
Scenario assumedScenario(Attempt attempt, const TaskCall *origin = nullptr);

}  // namespace cutriage::host
