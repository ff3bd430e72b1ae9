// What a traced call leaves behind, for python/cutriage/_candidates/calls.py to go on with.
#pragma once

#include <string>

#include "analyzer/facts.h"

namespace cutriage {

/// As JSON. Empty unless the call is a traced one, and what it returns is known.
std::string describeEffects(const Facts &facts);

}  // namespace cutriage
