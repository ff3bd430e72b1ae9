// What mends a race: a barrier that orders its two sides, or an atomic update.
#pragma once

#include "rules/rule.h"

namespace cutriage::device_rules {

/// None unless every thread of the block is sure to reach the place.
std::optional<Fix> barrierBetween(const Facts &facts, const Scenario &scenario, const Hazard &race);

/// An `a += b;` that races with itself becomes an atomicAdd.
std::optional<Fix> addAtomically(const Facts &facts, const Hazard &race);

}  // namespace cutriage::device_rules
