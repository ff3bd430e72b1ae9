// C++ text as tokens, with no preprocessing.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/ADT/StringRef.h"

namespace cutriage {

struct RawToken {
  enum class Kind { Identifier, Keyword, String, Hash, Other, Invalid };
  Kind kind = Kind::Other;
  llvm::StringRef text;  ///< Points into the lexed text.
  bool startsLine = false;

  bool isName() const { return kind == Kind::Identifier || kind == Kind::Keyword; }
  bool startsDirective() const { return startsLine && kind == Kind::Hash; }
};

/// Those of directives too, but no comment. `<<<` is one token.
void forEachToken(const std::string &text, llvm::function_ref<void(const RawToken &)> onToken);

std::vector<llvm::StringRef> commentsOf(const std::string &text);

/// Gives the tokens outside directives one at a time, and each directive whole, from its `#`.
/// Comments are skipped; one that never ends is an invalid token.
void lexRaw(const std::string &text, llvm::function_ref<void(const RawToken &)> onToken,
            llvm::function_ref<void(std::span<const RawToken>)> onDirective);

/// What stands outside functions and classes, up to a `;` or to the end of a pair of braces.
struct RawDeclaration {
  std::vector<llvm::StringRef> head;
  std::vector<llvm::StringRef> body;        ///< From its `{`.
  std::vector<llvm::StringRef> directives;  ///< The tokens of those before it and inside it.
  bool isGlobal = true;                     ///< In no namespace, and in no `extern "C" {`.

  bool hasAny(std::initializer_list<llvm::StringRef> words) const;
  /// The word before the first parenthesis, if there is one: the name, if this is a function.
  llvm::StringRef function() const;
};

/// Every token is in one of them, so the braces of a namespace make two of their own.
std::vector<RawDeclaration> declarationsOf(const std::string &text);

}  // namespace cutriage
