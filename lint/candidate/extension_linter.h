// Lints the extensions of one user's file, and gathers what is found on that file's own lines.
#pragma once

#include "lint/candidate/reading.h"

namespace cutriage {

class ExtensionLinter {
 public:
  ExtensionLinter(Linter &plain, const CandidateFile &file) : plain_(plain), file_(file) {}

  /// Without a task its arguments are assumed. The first call also decides how it is to be built.
  llvm::Expected<LintResult> lint(ExtensionText &extension, const std::optional<Path> &task);
  llvm::Expected<LintResult> lintPiece(const ExtensionText &extension, ExtensionText::Piece piece,
                                       const std::optional<Path> &task);

  void add(const ExtensionText &extension, const LintResult &linted);
  void add(Finding finding);
  /// `compiles` says of a candidate that it imports, as KernelBench's `compiled` does.
  void addImportError(Finding finding);
  void addGap(LintResult::Analysis analysis, const std::string &reason);

  LintResult result{.compiles = true, .analysis = LintResult::Analysis::Complete};

 private:
  llvm::Error keepApart(ExtensionText &extension, LintResult &joined);

  Linter &plain_;
  const CandidateFile &file_;
};

}  // namespace cutriage
