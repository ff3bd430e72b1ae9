// A partial run on the CPU misses what goes wrong in the blocks that it leaves out.
#pragma once

#include "triage/diagnose/examine.h"

namespace cutriage {

/// Runs the kernel on smaller inputs, and on a smaller model if still no value can be compared.
/// This is no experiment on a known outcome, and so is outside the budget.
void runSmaller(const Prospect &prospect, const Measure &measure, Examination &found);

}  // namespace cutriage
