// What the rules on races share.
#pragma once

#include "rules/device/describe.h"

namespace cutriage::device_rules {

/// Each pair of lines once, seen from the later of the two where both orders were met.
std::vector<Hazard> racesOf(const Scenario &scenario);

/// False where the only thing at stake is a read whose value nothing uses.
bool isHarmful(const Scenario &scenario, const Hazard &race);

/// "thread 0 reads tile[1] while thread 1 writes it on line 7"
std::string describeRace(const Scenario &scenario, const Hazard &race);

}  // namespace cutriage::device_rules
