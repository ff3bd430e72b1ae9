// What the rules on host code share.
#pragma once

#include "rules/rule.h"

namespace cutriage {

/// Reports the scenario's faults of one kind: as errors where they are certain, else as warnings.
void reportFaults(const Scenario &scenario, HostFault::Kind kind, std::string_view cause,
                  Findings &findings);

const Launch &launchAt(const Scenario &scenario, const LaunchSite &site);
SourcePos positionOf(const Scenario &scenario, const LaunchSite &site);

/// Such as "[16, 3]".
std::string describeSizes(const std::vector<int64_t> &sizes);
std::string sourceText(const Facts &facts, SourceRange range);
/// Adds to the fix an #include of the header after the file's first one, unless it is there.
void requireHeader(const Facts &facts, const std::string &header, Fix &fix);

}  // namespace cutriage
