// Places in the kernel's own file.
#pragma once

#include <compare>
#include <string>
#include <vector>

namespace cutriage {

/// One-based; the column counts bytes. Line 0 means "nowhere in the file".
struct SourcePos {
  unsigned line = 0;
  unsigned column = 0;
  auto operator<=>(const SourcePos &) const = default;
};

/// `end` is just past the last character.
struct SourceRange {
  SourcePos begin;
  SourcePos end;
  bool contains(SourcePos pos) const { return begin <= pos && pos < end; }
};

/// The nesting of the statements in device code, from which fixes are placed.
struct Statement {
  enum class Kind { Function, Compound, Branch, Loop, Return, Other };
  Kind kind = Kind::Other;
  SourceRange range;  ///< With the closing semicolon.
  std::vector<Statement> children;
};

}  // namespace cutriage
