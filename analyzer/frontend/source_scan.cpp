#include "analyzer/frontend/source_scan.h"

#include <algorithm>

#include "analyzer/frontend/math_definitions.h"
#include "analyzer/frontend/tokens.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"

namespace cutriage {
namespace {

/// A directive, or the run of code between two directives, of which only the first word is kept.
struct Piece {
  bool directive = false;
  unsigned begin = 0, end = 0;
  std::vector<llvm::StringRef> words;
  bool namesIdentifier = false;  ///< After the first two words.

  llvm::StringRef word(size_t index) const { return index < words.size() ? words[index] : ""; }
  bool isUnroll() const { return directive && word(0) == "pragma" && word(1) == "unroll"; }
  bool isLoop() const { return !directive && llvm::is_contained({"for", "while", "do"}, word(0)); }
};

/// nvcc takes ` %laneid` in assembly, where Clang wants `%%laneid`.
void escapeRegisters(std::string &text, unsigned begin, unsigned end) {
  for (unsigned i = begin; i + 3 < end; ++i)
    if (text[i] == ' ' && text[i + 1] == '%' && llvm::isAlpha(text[i + 2]) &&
        llvm::isAlpha(text[i + 3]))
      text[i] = '%';
}

/// Adapts the assembly in `adapted` on the way.
std::vector<Piece> split(const std::string &source, std::string &adapted) {
  std::vector<Piece> pieces;
  bool inAssembly = false;
  forEachToken(source, [&](const RawToken &token) {
    const llvm::StringRef word = token.text;
    const unsigned begin = word.data() - source.data(), end = begin + word.size();
    inAssembly = word == "asm" || word == "__asm__" || (inAssembly && word != ";");
    if (inAssembly && token.kind == RawToken::Kind::String) escapeRegisters(adapted, begin, end);

    if (token.startsDirective()) {
      pieces.push_back({.directive = true, .begin = begin, .end = end});
      return;
    }
    if (pieces.empty() || (token.startsLine && pieces.back().directive))
      pieces.push_back({.begin = begin});
    Piece &piece = pieces.back();
    piece.end = end;
    piece.namesIdentifier |= piece.words.size() >= 2 && token.isName();
    if (piece.directive || piece.words.empty()) piece.words.push_back(word);
  });
  return pieces;
}

void blank(std::string &text, const Piece &piece) {
  std::replace_if(
      text.begin() + piece.begin, text.begin() + piece.end, [](char c) { return c != '\n'; }, ' ');
}

void adapt(const std::vector<Piece> &pieces, SourceScan &scan) {
  for (size_t i = 0; i < pieces.size(); ++i) {
    const Piece &piece = pieces[i];
    // Findings name the lines of the file itself.
    if (piece.directive && piece.word(0) == "line") blank(scan.adapted, piece);
    if (!piece.isUnroll()) continue;
    // nvcc can refuse only a count that names something, and only before a loop.
    if (piece.namesIdentifier && i + 1 < pieces.size() && pieces[i + 1].isLoop())
      scan.unrollCounts.emplace_back(piece.begin, piece.end);
    else
      blank(scan.adapted, piece);
  }
}

void listIncludes(const std::vector<Piece> &pieces, llvm::StringRef source, SourceScan &scan) {
  SourceScan::Include next;
  // The empty lines before the code may stand for the prose of a reply.
  const unsigned firstLine = source.size() - source.ltrim('\n').size() + 1;
  scan.lineAfterIncludes = firstLine;
  bool beforeCode = true;
  int depth = 0;
  for (const Piece &piece : pieces) {
    beforeCode &= piece.directive;
    if (!piece.directive) continue;
    const llvm::StringRef name = piece.word(0);
    if (name == "include") {
      next.header = llvm::StringRef(llvm::join(llvm::drop_begin(piece.words), "")).trim("<>\"");
      next.leading = beforeCode && depth == 0;
      if (next.leading) scan.lineAfterIncludes = source.take_front(piece.end).count('\n') + 2;
      scan.includes.push_back(next);
      continue;
    }
    depth += name.starts_with("if") - (name == "endif");
    if (!beforeCode || name == "pragma") continue;
    next.macroText += source.slice(piece.begin, piece.end).str() + "\n";
    if (name == "define" || name == "undef") next.macroNames.push_back(piece.word(1).str());
  }
  // A last line with no line break leaves no line after it.
  if (scan.lineAfterIncludes > source.count('\n') + 1) scan.lineAfterIncludes = firstLine;
}

}  // namespace

SourceScan scanSource(const std::string &source) {
  SourceScan scan{.adapted = source};
  const std::vector<Piece> pieces = split(source, scan.adapted);
  listIncludes(pieces, source, scan);
  adapt(pieces, scan);
  renameMathDefinitions(source, scan.adapted);
  return scan;
}

}  // namespace cutriage
