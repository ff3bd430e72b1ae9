// Puts what lint, the checkers and the run have seen beside the experiments' observations.
#pragma once

#include "triage/diagnose/examine.h"

namespace cutriage {

Observation observed(Sign sign, const Finding &finding);

/// The experiments' observations, with lint's errors and the checkers' records.
Observations observeFaults(const Examination &examination, const std::vector<Finding> &findings);

/// The rows that the pattern fits, the highest first.
std::vector<Sign> signsOf(const Pattern &pattern);

Observations observeFailure(const Examination &examination, const Label &label);
Observations observePass(const Examination &examination, const Label &label);

}  // namespace cutriage
