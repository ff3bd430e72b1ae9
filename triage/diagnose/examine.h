// Runs a kernel, and runs it again with one thing changed where that can tell more.
#pragma once

#include <string>
#include <vector>

#include "label/label.h"
#include "triage/budget.h"
#include "triage/diagnose/observation.h"
#include "triage/run/trial.h"

namespace cutriage {

/// What is known before the run.
struct Prospect {
  std::string source;
  std::vector<Finding> findings;
  Budget budget;
  bool emulated = false;  ///< On the CPU runner, whose checkers watch every run.
  Measure emulate;        ///< Makes a trial there, whatever the device is. The debugger needs that.
  std::string code;       ///< The C++ alone, without a candidate's Python.
};

/// An edit of a candidate's Python, at positions of the user's file, that removes a cause.
struct Mend {
  Fix fix;
  Cause cause = Cause::Unknown;
  unsigned line = 0;
};

struct Examination {
  Trial trial;        ///< The one that the outcome is that of.
  Measurement first;  ///< What it showed.
  /// Where a candidate's experiments start from a later run, with the reference's weights or in
  /// eval mode, `trial` and `first` are that run's, and this is what the task's own call showed.
  std::optional<Measurement> asCalled;
  /// Where `first` is a pass in part, and the kernel also passes whole on small shapes.
  std::optional<Measurement> small;
  /// Where it passes on the task's own shapes as far as it ran, and fails on small ones.
  std::optional<Measurement> failureWhenSmall;
  std::optional<std::vector<std::string>> librarySteps;
  /// Why the harness would fail a kernel that passes here, each as the end of a sentence.
  std::vector<std::string> harnessObjections;
  std::vector<Experiment> experiments;
  std::vector<RunWitness> witnesses;
  Observations observations;  ///< Of the experiments.
  std::vector<Mend> mends;    ///< A patch needs them all. None has been run with the others.
  /// A candidate passes once its model is made the reference's, so its CUDA needs no patch.
  bool isAllInModel = false;

  bool saw(Sign sign) const;
  bool gave(ExperimentKind kind, Outcome outcome) const;
};

Examination examine(const Trial &trial, const Prospect &prospect, const Measure &measure);

/// Runs one trial for each setting and seed, up to the first that does not pass, and only one seed
/// where the CPU runner leaves blocks out. `trial` becomes the one whose measurement is returned:
/// that which does not pass, or else the first that ran only in part, or else the first.
Measurement runTrials(Trial &trial, const Measure &measure);

}  // namespace cutriage
