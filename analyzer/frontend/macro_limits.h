// Clang limits templates and brackets, but forty lines of macros can keep it busy for ever.
#pragma once

namespace clang {
class FileID;
class Preprocessor;
}  // namespace clang

namespace cutriage {

/// Refuses the calling job when the macros that are used in the file pass a limit.
void limitMacros(clang::Preprocessor &preprocessor, clang::FileID file);

}  // namespace cutriage
