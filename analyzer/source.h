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

struct Edit {
  SourceRange range;  ///< Empty for an insertion.
  std::string text;
};

struct Fix {
  std::string message;
  std::vector<Edit> edits;
  bool safe = false;  ///< It cannot change what a right kernel does.
};

/// A change that the syntax allows at one place. Whether it mends anything is for others to say.
struct Rewrite {
  enum class Kind { AllocateZeros, WidenProduct, AddAtomically };
  Kind kind = Kind::AllocateZeros;
  SourcePos pos;  ///< Of an operator, or else where the construct begins.
  Fix fix;
};

/// The nesting of the statements in device code, from which fixes are placed.
struct Statement {
  enum class Kind { Function, Compound, Branch, Loop, Return, Other };
  Kind kind = Kind::Other;
  SourceRange range;  ///< With the closing semicolon.
  std::vector<Statement> children;
};

}  // namespace cutriage
