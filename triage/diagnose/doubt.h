// What speaks against a kernel that passes.
#pragma once

#include "triage/diagnose/examine.h"

namespace cutriage {

/// Whether the fault may be there though the values are right.
bool isLatent(const Finding &finding);

/// The reasons not to trust a pass, the best first. An error of lint's is among them unless the run
/// has refuted it, and then it becomes a warning in the label.
std::vector<Explanation> doubtPass(const Examination &examination, Label &label);

}  // namespace cutriage
