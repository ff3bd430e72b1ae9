// What each of Clang's errors means to nvcc.
#pragma once

#include "analyzer/frontend/compile_facts.h"

namespace clang {
class Diagnostic;
}

namespace cutriage {

CompileError::Kind kindOfDiagnostic(unsigned id);

/// Whether nvcc accepts what Clang refuses, and if so whether Clang still built the whole tree.
enum class Tolerance {
  None,
  TreeIsWhole,
  ValueIsUnknown,  ///< The code can be followed, but not run.
  TreeHasHole,
};
Tolerance toleranceOf(const clang::Diagnostic &diagnostic);

}  // namespace cutriage
