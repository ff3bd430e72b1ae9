#include "triage/diagnose/examine.h"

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

/// A partial run misses what goes wrong in the blocks that it leaves out. This is no experiment on
/// a known outcome, and so is outside the budget.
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
    if (seen.elements != 0 && !seen.reduced.empty()) found.small = std::move(seen);
  } else if (fails && !hasHoles && found.first.elements != 0 && !seen.reduced.empty()) {
    lookCloser(std::move(seen), measure, found);
  } else if (isPass(outcome) || fails) {
    found.trial = trial;
    found.trial.change = {};
    found.first = std::move(seen);
  }
}

/// A kernel may be written for the task's own masks and labels, which not every harness casts.
void tryUncast(const Measure &measure, Examination &found) {
  Trial trial = found.trial;
  trial.harness.castsIntegers = false;
  Measurement seen = runTrials(trial, measure);
  const Outcome before = outcomeOf(found.first), outcome = outcomeOf(seen);
  found.experiments.push_back(recordOf(experiment::kOwnDtypes, outcome));
  if (!isPass(outcome) && (outcome != Outcome::WrongValues || before == outcome)) return;
  found.harnessObjections.emplace_back("casts every input to floating point");
  std::tie(found.trial, found.first) = std::tie(trial, seen);
}

}  // namespace

bool Examination::saw(Sign sign) const {
  return std::ranges::count(observations, sign, &Observation::sign) != 0;
}

bool Examination::gave(ExperimentKind kind, Outcome outcome) const {
  return llvm::any_of(experiments, [&](const Experiment &made) {
    return made.change == kind.id && made.outcome == outcome;
  });
}

Measurement runTrials(Trial &trial, const Measure &measure) {
  const Trial start = trial;
  std::optional<Measurement> kept;
  for (unsigned step = 0, settings = 1; step < settings; ++step) {
    Trial next = start;
    next.setting = step == 0 ? start.setting : (start.setting + step) % settings;
    for (unsigned done = 0; done < start.harness.trials; ++done, ++next.harness.seed) {
      const Measurement seen = measure(next);
      const Outcome outcome = outcomeOf(seen);
      if (!kept || (outcome != Outcome::Passes && outcome != outcomeOf(*kept)))
        std::tie(kept, trial) = std::tie(seen, next);
      if (!isPass(outcome)) return *kept;
      if (start.harness.sweeps) settings = seen.settings;
      if (!seen.partial.empty()) break;
    }
  }
  return *kept;
}

Examination examine(const Trial &trial, const Prospect &prospect, const Measure &measure) {
  Examination found{.trial = trial};
  found.trial.describe = true;
  found.first = runTrials(found.trial, measure);
  if (found.first.castsIntegers && isFailure(outcomeOf(found.first))) tryUncast(measure, found);
  if ((isPass(outcomeOf(found.first)) && !found.first.partial.empty()) ||
      found.first.overfilledTheRunner())
    runOnSmallShapes(prospect, measure, found);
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
