// The steps of a call that a library does, under names that a curator can filter on.
#pragma once

#include "triage/diagnose/examine.h"

namespace cutriage {

/// What a run has seen, and what lint has. Nothing where neither says.
std::optional<std::vector<std::string>> libraryStepsOf(const Examination &examination,
                                                       const std::vector<Finding> &findings);

}  // namespace cutriage
