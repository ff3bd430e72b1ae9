// The comments NOLINT, NOLINTNEXTLINE, NOLINTBEGIN and NOLINTEND, as clang-tidy reads them.
#pragma once

#include "rules/finding.h"

namespace cutriage {

void dropSilenced(const std::string &source, std::vector<Finding> &findings);

}  // namespace cutriage
