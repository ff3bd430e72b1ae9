// Where a barrier would order the two sides of a race.
#pragma once

#include "rules/rule.h"

namespace cutriage::device_rules {

/// None unless every thread of the block is sure to reach the place.
std::optional<Fix> barrierBetween(const Facts &facts, const Scenario &scenario, const Hazard &race);

}  // namespace cutriage::device_rules
