// From Clang's locations to places in the kernel's own file.
#pragma once

#include "analyzer/source.h"
#include "clang/Basic/SourceManager.h"

namespace cutriage {

struct Positions {
  const clang::SourceManager *sources = nullptr;
  clang::FileID file;

  /// Where the token is written, or else the macro use that brings it in; nowhere if neither is in
  /// the file.
  SourcePos of(clang::SourceLocation location) const {
    if (location.isInvalid()) return {};
    const auto [where, offset] = sources->getDecomposedLoc(sources->getFileLoc(location));
    if (where != file) return {};
    return {sources->getLineNumber(file, offset), sources->getColumnNumber(file, offset)};
  }

  /// Whether the text at `of(location)` is the token itself, so that a fix may replace it.
  bool isWrittenInPlace(clang::SourceLocation location) const {
    return of(location).line != 0 && of(sources->getSpellingLoc(location)) == of(location);
  }

  /// As `of`, but a place in a header stands for the #include that leads to it.
  SourcePos throughIncludes(clang::SourceLocation location) const {
    while (location.isValid() && of(location).line == 0)
      location = sources->getIncludeLoc(sources->getFileID(sources->getFileLoc(location)));
    return of(location);
  }
};

}  // namespace cutriage
