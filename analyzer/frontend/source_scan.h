// What can be read from a file's preprocessor directives before it is compiled.
#pragma once

#include <string>
#include <utility>
#include <vector>

namespace cutriage {

struct SourceScan {
  struct Include {
    std::string header;
    bool leading = false;  ///< Unconditional, and before any code.
    /// The directives before it that define macros or test them.
    std::string macroText;
    std::vector<std::string> macroNames;
  };
  std::vector<Include> includes;
  unsigned lineAfterIncludes = 1;

  /// The source less what nvcc forgives and Clang does not. Every other byte keeps its place.
  std::string adapted;
  /// The byte ranges of the `#pragma unroll` directives that are left.
  std::vector<std::pair<unsigned, unsigned>> unrollCounts;
};

SourceScan scanSource(const std::string &source);

}  // namespace cutriage
