// What the rules on host code share.
#pragma once

#include "rules/rule.h"

namespace cutriage {

/// Reports the scenario's faults of one kind: as errors where they are certain, else as warnings.
void reportFaults(const Scenario &scenario, HostFault::Kind kind, std::string_view cause,
                  Findings &findings);

}  // namespace cutriage
