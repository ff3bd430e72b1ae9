// Clang's own headers and the dialect's are no part of nvcc, so a macro such as N cannot break
// them.
#pragma once

namespace clang {
class Preprocessor;
}  // namespace clang

namespace cutriage {

/// From here on, those headers do not see the macros of the command line, but for reserved names.
void shieldOwnHeaders(clang::Preprocessor &preprocessor);

}  // namespace cutriage
