// Applies the fixes of findings to a file's text.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "rules/finding.h"

namespace cutriage {

struct FixedSource {
  std::string text;
  size_t applied = 0;
};

/// Each fix goes in whole or not at all: one that lies outside the text, or touches what an earlier
/// one changes, is left out. The text keeps its byte-order mark and its kind of line end.
FixedSource applyFixes(std::string_view source, const std::vector<Fix> &fixes);

}  // namespace cutriage
