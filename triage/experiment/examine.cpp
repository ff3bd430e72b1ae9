#include "triage/experiment/examine.h"

#include "triage/causes.h"
#include "triage/experiment/lab.h"

namespace cutriage {
namespace {

/// Of the CPU runner's budget. Weights do not shrink, so small shapes can still be much work.
constexpr double kMuchWork = 8;

/// A partial run misses what goes wrong in the blocks that it leaves out. This is no experiment on
/// a known outcome, and so is outside the budget: a failure here becomes the outcome.
void runOnSmallShapes(const Measure &measure, Examination &found) {
  Trial trial = found.trial;
  trial.small = true;
  trial.change = {"small-shapes"};
  Measurement seen = runTrials(trial, measure);
  if (isPass(outcomeOf(seen)) && seen.elements == 0 && found.first.elements == 0) {
    trial.work = kMuchWork;
    seen = runTrials(trial, measure);
  }
  if (trial.work == 1 && (seen.reduced.empty() || seen.reduced == found.first.reduced)) return;
  const Outcome outcome = outcomeOf(seen);
  found.experiments.push_back({trial.change.id, outcome});
  if (isPass(outcome) && isPass(outcomeOf(found.first))) {
    if (seen.elements != 0 && !seen.reduced.empty()) found.small = std::move(seen);
  } else if (isPass(outcome) || outcome == Outcome::WrongValues ||
             outcome == Outcome::DeviceFault || outcome == Outcome::Timeout) {
    found.trial = trial;
    found.trial.change = {};
    found.first = std::move(seen);
  }
}

}  // namespace

bool Examination::allows(llvm::StringRef cause, Outcome outcome) const {
  return canCause(cause, outcome) &&
         (outcome != Outcome::WrongValues || !failsWhenSerial || cause != "sync.stream-order");
}

Measurement runTrials(Trial &trial, const Measure &measure) {
  Measurement first = measure(trial);
  if (!isPass(outcomeOf(first)) || !first.partial.empty()) return first;
  Trial next = trial;
  for (unsigned done = 1; done < trial.comparison.trials; ++done) {
    ++next.comparison.seed;
    if (Measurement seen = measure(next); !isPass(outcomeOf(seen))) {
      trial = next;
      return seen;
    }
  }
  return first;
}

Examination examine(const Trial &trial, const Prospect &prospect, const Measure &measure) {
  Examination found{.trial = trial, .checked = prospect.emulated};
  found.trial.describe = true;
  found.first = runTrials(found.trial, measure);
  if ((isPass(outcomeOf(found.first)) && !found.first.partial.empty()) ||
      found.first.overfilledTheRunner())
    runOnSmallShapes(measure, found);
  found.trial.describe = false;
  found.witnesses = found.first.witnesses;
  Lab lab(prospect, measure, found);
  if (const Outcome outcome = outcomeOf(found.first); isPass(outcome))
    auditPass(lab);
  else
    explainFailure(outcome, lab);
  return found;
}

}  // namespace cutriage
