#include "triage/experiment/examine.h"

#include "triage/experiment/lab.h"

namespace cutriage {

Measurement runTrials(Trial &trial, const Measure &measure) {
  Measurement first = measure(trial);
  Trial next = trial;
  for (unsigned done = 1; done < trial.comparison.trials && isPass(outcomeOf(first)); ++done) {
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
