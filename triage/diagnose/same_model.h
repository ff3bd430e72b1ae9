// Whether a candidate's model is the reference's: its weights, its layers and its mode.
#pragma once

#include "triage/diagnose/lab.h"

namespace cutriage {

/// Observes the differences that bear on the failure, and notes the edits that remove them. True
/// if nothing else is wrong. Otherwise the lab goes on from a run without them, as far as it can.
bool explainByModel(Outcome outcome, Lab &lab);

}  // namespace cutriage
