#include "analyzer/frontend/tokens.h"

#include <vector>

#include "clang/Basic/IdentifierTable.h"
#include "clang/Basic/LangOptions.h"
#include "clang/Lex/Lexer.h"

namespace cutriage {

void lexRaw(const std::string &text, llvm::function_ref<void(const RawToken &)> onToken,
            llvm::function_ref<void(std::span<const RawToken>)> onDirective) {
  clang::LangOptions language;
  language.CPlusPlus = language.CPlusPlus11 = language.CPlusPlus14 = language.CPlusPlus17 = true;
  language.LineComment = language.Bool = language.WChar = language.GNUKeywords = true;
  language.RawStringLiterals = true;
  clang::IdentifierTable names(language);
  clang::Lexer lexer({}, language, text.data(), text.data(), text.data() + text.size());
  // Only in this mode does the lexer say that a comment has no end.
  lexer.SetKeepWhitespaceMode(true);

  std::vector<RawToken> directive;
  bool startsLine = true;
  clang::Token token;
  for (lexer.LexFromRawLexer(token); token.isNot(clang::tok::eof); lexer.LexFromRawLexer(token)) {
    RawToken raw{.text = {lexer.getBufferLocation() - token.getLength(), token.getLength()}};
    if (token.is(clang::tok::comment)) continue;
    if (token.is(clang::tok::unknown) && raw.text.trim("\\ \t\n\v\f\r").empty()) {
      startsLine |= raw.text.count('\n') > raw.text.count('\\');
      continue;
    }
    if (token.is(clang::tok::unknown)) raw.kind = RawToken::Kind::Invalid;
    if (token.is(clang::tok::raw_identifier))
      raw.kind = names.get(raw.text).getTokenID() == clang::tok::identifier
                     ? RawToken::Kind::Identifier
                     : RawToken::Kind::Keyword;

    if (startsLine && !directive.empty()) {
      onDirective(directive);
      directive.clear();
    }
    if (!directive.empty() || (startsLine && token.is(clang::tok::hash)))
      directive.push_back(raw);
    else
      onToken(raw);
    startsLine = false;
  }
  if (!directive.empty()) onDirective(directive);
}

}  // namespace cutriage
