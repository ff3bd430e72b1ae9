// Makes the experiments on one kernel, within its budget, and records them.
#pragma once

#include <optional>

#include "llvm/ADT/StringRef.h"
#include "triage/diagnose/examine.h"

namespace cutriage {

class Lab {
 public:
  Lab(const Prospect &prospect, const Measure &measure, Examination &found)
      : prospect(prospect), first(found.first), found(found), measure_(measure) {}

  /// The first trial with this change, to be adjusted and run.
  Trial with(ExperimentKind kind, unsigned argument = 0, std::string name = "") const;

  /// Nothing where the budget is spent or the change cannot be made.
  std::optional<Measurement> run(const Trial &trial);
  bool passes(const Trial &trial);

  /// For a trial that calls no kernel, and so is no experiment.
  Measurement ask(const Trial &trial) const { return measure_(trial); }

  /// Having passed with the change once, whether it fails again without, and passes again with it.
  bool staysMendedBy(const Trial &trial);

  /// Later experiments start from this run, which failed as the first did.
  void goOnFrom(Trial trial, Measurement seen);

  /// Whether the tool has a record. Where it gives no verdict, the experiment says why.
  bool sanitize(ExperimentKind tool);

  /// Whether a further run is expected to take no more than the share of the budget.
  bool affords(double seconds, double share) const;

  /// Records that the experiment was left out.
  void skip(ExperimentKind kind, const std::string &why);

  void observe(Observation observation);
  /// Returns `seen`.
  bool observeIf(bool seen, Observation observation);

  bool mentions(llvm::StringRef word) const {
    return llvm::StringRef(prospect.source).contains(word);
  }
  bool varies() const { return found.saw(Sign::Varies); }
  bool isCandidate() const { return !found.trial.candidate.empty(); }
  bool usesOwnStreams() const {
    return mentions("cudaStreamCreate") || mentions("getStreamFromPool");
  }

  const Prospect &prospect;
  const Measurement &first;
  Examination &found;

 private:
  std::optional<Measurement> spend(const Trial &trial, double expectedSeconds);

  const Measure &measure_;
  unsigned runs_ = 0;
  double seconds_ = 0;
  bool exhausted_ = false;
};

/// Whether two results are the same but for rounding.
bool isSameResult(const Measurement &one, const Measurement &other);

/// Whether it has named a mistake that the wrong elements agree on.
bool byDebugger(Lab &lab);

/// Looks for the one change that makes the failure go.
void explainFailure(Outcome outcome, Lab &lab);

/// Looks for reasons not to trust a pass.
void auditPass(Lab &lab);

}  // namespace cutriage
