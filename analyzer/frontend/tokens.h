// C++ text as tokens, with no preprocessing.
#pragma once

#include <span>
#include <string>

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/ADT/StringRef.h"

namespace cutriage {

struct RawToken {
  enum class Kind { Identifier, Keyword, Other, Invalid };
  Kind kind = Kind::Other;
  llvm::StringRef text;  ///< Points into the lexed text.
};

/// Gives the tokens outside directives one at a time, and each directive whole, from its `#`.
/// Comments are skipped; one that never ends is an invalid token.
void lexRaw(const std::string &text, llvm::function_ref<void(const RawToken &)> onToken,
            llvm::function_ref<void(std::span<const RawToken>)> onDirective);

}  // namespace cutriage
