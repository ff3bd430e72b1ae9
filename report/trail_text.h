// What the analysis followed, for people.
#pragma once

#include <string>

#include "lint/linter.h"

namespace cutriage {

/// Each call on a line that starts with `place`, and under it its launches, buffers and gaps.
std::string trailText(const std::string &place, const Trail &trail);

/// The launches of one line in each call but the variants, with the buffers that they get. Empty if
/// there are none.
std::string launchesText(const Trail &trail, unsigned line);

}  // namespace cutriage
