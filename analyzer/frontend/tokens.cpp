#include "analyzer/frontend/tokens.h"

#include <algorithm>

#include "clang/Basic/IdentifierTable.h"
#include "clang/Basic/LangOptions.h"
#include "clang/Lex/Lexer.h"
#include "llvm/ADT/STLExtras.h"

namespace cutriage {
namespace {

clang::LangOptions dialect(bool hasLaunches) {
  clang::LangOptions language;
  language.CPlusPlus = language.CPlusPlus11 = language.CPlusPlus14 = language.CPlusPlus17 = true;
  language.LineComment = language.Bool = language.WChar = language.GNUKeywords = true;
  language.RawStringLiterals = true;
  language.CUDA = hasLaunches;
  return language;
}

struct Scanner {
  explicit Scanner(const std::string &text, bool hasLaunches = false)
      : language(dialect(hasLaunches)),
        names(dialect(false)),
        lexer({}, language, text.data(), text.data(), text.data() + text.size()) {}

  /// False at the end.
  bool advance() {
    lexer.LexFromRawLexer(token);
    return token.isNot(clang::tok::eof);
  }

  RawToken current() {
    RawToken raw{.text = {lexer.getBufferLocation() - token.getLength(), token.getLength()},
                 .startsLine = token.isAtStartOfLine()};
    if (token.is(clang::tok::unknown)) raw.kind = RawToken::Kind::Invalid;
    if (token.is(clang::tok::string_literal)) raw.kind = RawToken::Kind::String;
    if (token.is(clang::tok::hash)) raw.kind = RawToken::Kind::Hash;
    if (token.is(clang::tok::raw_identifier))
      raw.kind = names.get(raw.text).getTokenID() == clang::tok::identifier
                     ? RawToken::Kind::Identifier
                     : RawToken::Kind::Keyword;
    return raw;
  }

  clang::LangOptions language;
  clang::IdentifierTable names;
  clang::Lexer lexer;
  clang::Token token;
};

}  // namespace

void forEachToken(const std::string &text, llvm::function_ref<void(const RawToken &)> onToken) {
  for (Scanner scanner(text, /*hasLaunches=*/true); scanner.advance();) onToken(scanner.current());
}

std::vector<llvm::StringRef> commentsOf(const std::string &text) {
  Scanner scanner(text);
  scanner.lexer.SetCommentRetentionState(true);
  std::vector<llvm::StringRef> comments;
  while (scanner.advance())
    if (scanner.token.is(clang::tok::comment)) comments.push_back(scanner.current().text);
  return comments;
}

void lexRaw(const std::string &text, llvm::function_ref<void(const RawToken &)> onToken,
            llvm::function_ref<void(std::span<const RawToken>)> onDirective) {
  Scanner scanner(text);
  // Only in this mode does the lexer say that a comment has no end.
  scanner.lexer.SetKeepWhitespaceMode(true);

  std::vector<RawToken> directive;
  bool startsLine = true;
  while (scanner.advance()) {
    if (scanner.token.is(clang::tok::comment)) continue;
    RawToken raw = scanner.current();
    if (raw.kind == RawToken::Kind::Invalid && raw.text.trim("\\ \t\n\v\f\r").empty()) {
      startsLine |= raw.text.count('\n') > raw.text.count('\\');
      continue;
    }
    raw.startsLine = std::exchange(startsLine, false);

    if (raw.startsLine && !directive.empty()) {
      onDirective(directive);
      directive.clear();
    }
    if (!directive.empty() || raw.startsDirective())
      directive.push_back(raw);
    else
      onToken(raw);
  }
  if (!directive.empty()) onDirective(directive);
}

bool RawDeclaration::hasAny(std::initializer_list<llvm::StringRef> words) const {
  return std::ranges::find_first_of(head, words) != head.end();
}

llvm::StringRef RawDeclaration::function() const {
  const auto open = llvm::find(head, "(");
  return open == head.begin() || open == head.end() ? "" : open[-1];
}

std::vector<RawDeclaration> declarationsOf(const std::string &text) {
  std::vector<RawDeclaration> all(1);
  int scopes = 0, braces = 0, parentheses = 0;
  const auto onToken = [&](const RawToken &token) {
    RawDeclaration &last = all.back();
    const llvm::StringRef word = token.text;
    if (braces == 0) parentheses += static_cast<int>(word == "(") - static_cast<int>(word == ")");
    const bool counts = parentheses == 0;
    if (counts && word == "{")
      ++(last.hasAny({"namespace"}) ||
                 (braces == 0 && !last.head.empty() && last.head.back() == "\"C\"")
             ? scopes
             : braces);
    (braces == 0 ? last.head : last.body).push_back(word);
    if (counts && word == "}") --(braces == 0 ? scopes : braces);
    if (counts && braces == 0 && llvm::is_contained({";", "{", "}"}, word))
      all.push_back({.isGlobal = scopes == 0});
  };
  lexRaw(text, onToken, [&](std::span<const RawToken> tokens) {
    for (const RawToken &token : tokens) all.back().directives.push_back(token.text);
  });
  return all;
}

}  // namespace cutriage
