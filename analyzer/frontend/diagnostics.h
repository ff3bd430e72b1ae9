// Turns Clang's diagnostics into the errors that nvcc would report.
#pragma once

#include <string>
#include <vector>

#include "analyzer/frontend/compile_facts.h"
#include "analyzer/frontend/positions.h"
#include "clang/Basic/Diagnostic.h"

namespace cutriage {

class ErrorCollector : public clang::DiagnosticConsumer {
 public:
  void BeginSourceFile(const clang::LangOptions &language, const clang::Preprocessor *) override {
    language_ = &language;
  }
  void HandleDiagnostic(clang::DiagnosticsEngine::Level level,
                        const clang::Diagnostic &diagnostic) override;

  Positions positions;  ///< Unset while the headers are parsed.
  std::vector<CompileError> errors;
  /// The first error that nvcc does not share and that left a hole in the syntax tree.
  std::string hole;

 private:
  void addError(const clang::Diagnostic &diagnostic);
  void addNote(const clang::Diagnostic &diagnostic);

  const clang::LangOptions *language_ = nullptr;
  bool notesBelongToLastError_ = false;
  bool lastErrorIsInHeader_ = false;
  bool awaitsCandidate_ = false;
};

}  // namespace cutriage
