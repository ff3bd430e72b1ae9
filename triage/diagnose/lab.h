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
  Trial with(Change change) const;

  /// Nothing where the budget is spent or the change cannot be made.
  std::optional<Measurement> run(const Trial &trial);
  bool passes(const Trial &trial);

  /// Whether it passes with the change, fails again without, and passes again with it.
  bool isMendedBy(const Trial &trial);
  /// The same, where it has passed with the change once.
  bool staysMendedBy(const Trial &trial);

  /// Later experiments start from this run, which failed as the first did.
  void goOnFrom(Trial trial, Measurement seen);

  /// Whether the tool has a record. Where it gives no verdict, the experiment says why.
  bool sanitize(const char *tool);

  /// Whether a further run is expected to take no more than the share of the budget.
  bool affords(double seconds, double share) const;

  /// Records that the experiment was left out.
  void skip(const std::string &change, const std::string &why);

  void conclude(const char *cause, Evidence evidence, const std::string &message);

  bool mentions(llvm::StringRef word) const {
    return llvm::StringRef(prospect.source).contains(word);
  }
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

/// Looks for the one change that makes the failure go.
void explainFailure(Outcome outcome, Lab &lab);

/// Looks for reasons not to trust a pass.
void auditPass(Lab &lab);

}  // namespace cutriage
