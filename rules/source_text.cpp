#include "rules/source_text.h"

#include "llvm/ADT/STLExtras.h"
#include "support/text.h"

namespace cutriage {

llvm::StringRef lineAt(const Facts &facts, unsigned line) {
  const std::vector<llvm::StringRef> lines = splitLines(facts.source);
  return line - 1 < lines.size() ? lines[line - 1] : "";
}

std::string textOf(const Facts &facts, SourceRange range) {
  const auto at = [&](SourcePos pos) {
    return lineAt(facts, pos.line).substr(pos.column - 1).begin();
  };
  return {at(range.begin), at(range.end)};
}

std::optional<Fix> rewriteAt(const Facts &facts, Rewrite::Kind kind, SourcePos pos) {
  for (const Rewrite &rewrite : facts.compile.rewrites)
    if (rewrite.kind == kind && rewrite.pos == pos) return rewrite.fix;
  return std::nullopt;
}

std::optional<Edit> includeEdit(const CompileFacts &compile, const std::string &header) {
  if (llvm::is_contained(compile.includes, header)) return std::nullopt;
  const SourcePos place{compile.lineAfterIncludes, 1};
  return Edit{{place, place}, "#include <" + header + ">\n"};
}

}  // namespace cutriage
