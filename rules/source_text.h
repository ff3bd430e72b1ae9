// The kernel's text, for the rules that write a fix.
#pragma once

#include <optional>

#include "llvm/ADT/StringRef.h"
#include "rules/rule.h"

namespace cutriage {

/// Without its end; empty for a line that the file lacks. Points into `facts.source`.
llvm::StringRef lineAt(const Facts &facts, unsigned line);

std::string textOf(const Facts &facts, SourceRange range);

/// Absent where the code at that place does not allow it.
std::optional<Fix> rewriteAt(const Facts &facts, Rewrite::Kind kind, SourcePos pos);

/// Adds an #include after the file's leading ones. Absent where the file has it already.
std::optional<Edit> includeEdit(const CompileFacts &compile, const std::string &header);

}  // namespace cutriage
