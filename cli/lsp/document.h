// One linted text in the terms of the Language Server Protocol.
#pragma once

#include "lint/linter.h"
#include "llvm/Support/LSP/Protocol.h"

namespace cutriage {

class LintedDocument {
 public:
  LintedDocument(llvm::lsp::URIForFile uri, std::string text, LintResult result);
  /// Its lines point into its text.
  LintedDocument(const LintedDocument &) = delete;

  /// The findings, and on the first line what kept the analysis from being complete.
  llvm::json::Array diagnostics() const;
  /// Of the findings on these lines.
  llvm::json::Array quickFixes(const llvm::lsp::Range &range) const;
  /// The launches on this line; null where there is none.
  llvm::json::Value hover(const llvm::lsp::Position &position) const;

 private:
  llvm::StringRef lineAt(unsigned line) const;
  llvm::lsp::Position positionOf(SourcePos pos) const;
  llvm::lsp::Range rangeAt(SourcePos pos) const;
  llvm::json::Value diagnosticOf(const Finding &finding) const;

  const llvm::lsp::URIForFile uri_;
  const std::string text_;
  const std::vector<llvm::StringRef> lines_;
  const LintResult result_;
};

}  // namespace cutriage
