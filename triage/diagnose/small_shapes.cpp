#include "triage/diagnose/small_shapes.h"

#include "analyzer/frontend/tokens.h"
#include "llvm/ADT/STLExtras.h"
#include "triage/diagnose/lab.h"

namespace cutriage {
namespace {

/// Of the CPU runner's budget. Weights do not shrink, so small shapes can still be much work.
constexpr double kMuchWork = 8;

/// A kernel need not be right on other shapes, so it is for more of its own to show the failure.
void lookCloser(Measurement whenSmall, const Measure &measure, Examination &found) {
  Trial trial = found.trial;
  trial.work = kMuchWork;
  Measurement seen = measure(trial);
  found.experiments.push_back(recordOf(experiment::kMoreBlocks, outcomeOf(seen)));
  if (!isFailure(outcomeOf(seen))) found.failureWhenSmall = std::move(whenSmall);
  if (outcomeOf(seen) != Outcome::NotRun)
    std::tie(found.trial, found.first) = std::tie(trial, seen);
  if (found.failureWhenSmall) found.trial.work = 1;
}

void letDecide(const Trial &trial, Measurement seen, Examination &found) {
  found.trial = trial;
  found.trial.change = {};
  found.first = std::move(seen);
}

void runOnSmallShapes(const Prospect &prospect, const Measure &measure, Examination &found) {
  found.trial.gridSides = found.first.gridSides;
  Trial trial = found.trial;
  trial.small = true;
  trial.change = {experiment::kSmallShapes};
  Measurement seen = runTrials(trial, measure);
  if (isPass(outcomeOf(seen)) && seen.elements == 0 && found.first.elements == 0) {
    trial.work = kMuchWork;
    seen = runTrials(trial, measure);
  }
  if (trial.work == 1 && (seen.reduced.empty() || seen.reduced == found.first.reduced)) return;
  const Outcome outcome = outcomeOf(seen);
  found.experiments.push_back(recordOf(trial.change.kind, outcome));
  const bool fails = outcome == Outcome::WrongValues || outcome == Outcome::DeviceFault ||
                     outcome == Outcome::Timeout;
  // A partial run cannot tell an element that no block writes from one of a block that is left out.
  const bool hasHoles =
      seen.notFinite != 0 && llvm::any_of(prospect.findings, [](const Finding &finding) {
        return finding.severity == Severity::Error && finding.rule == "unwritten-output";
      });
  if (isPass(outcome) && isPass(outcomeOf(found.first))) {
    if (seen.elements == 0) return;
    // The task's own shapes may be small already, and have lacked only the work.
    if (seen.reduced.empty()) return letDecide(trial, std::move(seen), found);
    found.small = std::move(seen);
  } else if (fails && !hasHoles && found.first.elements != 0 && !seen.reduced.empty()) {
    lookCloser(std::move(seen), measure, found);
  } else if (isPass(outcome) || fails) {
    letDecide(trial, std::move(seen), found);
  }
}

/// A kernel for the model's own sizes names one, or else misses the bounds of the smaller buffers.
bool mayBeForOwnSizes(const std::string &code, const Measurement &seen) {
  bool namesOne = false;
  forEachToken(code, [&](RawToken token) {
    if (uint64_t number = 0; !token.text.consumeInteger(10, number))
      namesOne |= llvm::is_contained(seen.changedSizes, number);
  });
  return namesOne || seen.notFinite != 0 ||
         llvm::any_of(seen.witnesses, [](const RunWitness &record) {
           return familyOf(record.cause) != Family::Sync;
         });
}

void runOnSmallModel(const Prospect &prospect, const Measure &measure, Examination &found) {
  Trial trial = found.trial;
  trial.small = trial.tiny = true;
  trial.work = kMuchWork;
  trial.change = {experiment::kSmallModel};
  Measurement seen = runTrials(trial, measure);
  const Outcome outcome = outcomeOf(seen);
  found.experiments.push_back(recordOf(trial.change.kind, outcome, seen.reduced));
  // At such sizes the values can be so small that any result is within the tolerance.
  if (seen.elements == 0 || seen.reduced.empty() || seen.scaledMismatches != 0) return;
  // A narrower model hides a kernel that takes each row to fit one block, so its pass shows little.
  if (isPass(outcome) && seen.changedSizes.empty())
    found.small = std::move(seen);
  else if (outcome == Outcome::WrongValues && !mayBeForOwnSizes(prospect.code, seen))
    letDecide(trial, std::move(seen), found);
}

}  // namespace

void runSmaller(const Prospect &prospect, const Measure &measure, Examination &found) {
  runOnSmallShapes(prospect, measure, found);
  if (isPass(outcomeOf(found.first)) && found.first.elements == 0 && !found.small)
    runOnSmallModel(prospect, measure, found);
}

}  // namespace cutriage
