// Words and places for what kept the stores from an element.
#pragma once

#include "rules/rule.h"

namespace cutriage::device_rules {

/// The line of the guard, loop, index or size of the launch that is at fault.
SourcePos culpritOf(const Scenario &scenario, const Shortfall &shortfall);

/// Adds the reason to the message, and its other places to the related lines.
void addReason(Finding &finding, const Scenario &scenario, const Shortfall &shortfall);

}  // namespace cutriage::device_rules
