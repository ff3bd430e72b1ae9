// Reads what nvcc's front end, ptxas and the host compiler print.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "label/label.h"
#include "llvm/ADT/StringRef.h"

namespace cutriage {

struct OwnedDiagnostic {
  Diagnostic diagnostic;
  /// The member in whose file it lies, or from whose file the failing template was instantiated.
  std::optional<size_t> member;
};

/// Errors and warnings, in the order printed. One in a header that a member's line led to is placed
/// on that line.
std::vector<OwnedDiagnostic> parseDiagnostics(llvm::StringRef output, const std::string &stage);

/// Unless it repeats one, or there are enough of its severity.
void addDiagnostic(Diagnostic diagnostic, std::vector<Diagnostic> &known);

bool isError(const Diagnostic &diagnostic);

/// Null where there is none.
const Diagnostic *firstError(const std::vector<Diagnostic> &diagnostics);

}  // namespace cutriage
