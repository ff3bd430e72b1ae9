#include "triage/diagnose/examine.h"

#include "llvm/ADT/STLExtras.h"
#include "triage/diagnose/lab.h"
#include "triage/diagnose/small_shapes.h"

namespace cutriage {
namespace {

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
    runSmaller(prospect, measure, found);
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
