// Stray characters, and braces that do not pair.
#include "analyzer/repair/mender.h"

namespace cutriage::repair {
namespace {

bool startsLine(const Syntax &syntax, Text word) {
  return syntax.indentOf(word).end() == word.begin();
}

/// Of the statement that the brace belongs to, whose head may take several lines.
size_t depthOfBlock(const Syntax &syntax, size_t open) {
  const size_t head = syntax.token(open - 1) == ")" ? syntax.partnerOf(open - 1) : open;
  return syntax.indentOf(syntax.token(head)).size();
}

/// The indentation shows where the author took each block to end.
void pairBraces(Mender &mender) {
  const Syntax &syntax = mender.syntax;
  const bool isSurplus = mender.says("extraneous closing brace");
  std::vector<size_t> open;
  for (size_t i = 0; i <= mender.index && i < syntax.tokens.size(); ++i) {
    const Text word = syntax.token(i);
    if (syntax.lineOf(word).ltrim().starts_with("#")) continue;
    if (startsLine(syntax, word) && !open.empty() && word != "{") {
      const size_t own = syntax.indentOf(word).size(), block = depthOfBlock(syntax, open.back());
      const bool followsStatement = llvm::is_contained({";", "}"}, syntax.token(i - 1));
      if (!isSurplus && followsStatement && (word == "}" ? own < block : own <= block))
        mender.add("close the block", {syntax.replace(after(syntax.lineOf(syntax.token(i - 1))),
                                                      "\n" + std::string(block, ' ') + "}")});
      if (isSurplus && word == "}" && own > block)
        mender.add("remove a brace that closes nothing", {syntax.remove(word)});
    }
    if (word == "{") open.push_back(i);
    if (word == "}" && !open.empty()) open.pop_back();
    if (mender.found.size() >= 2) break;
  }
  if (isSurplus)
    return mender.add("remove a brace that closes nothing", {syntax.remove(mender.word)});
  // With no such sign, the function that is still open ends at its last brace.
  for (size_t i = std::min(mender.index, syntax.tokens.size()); i-- > 0;)
    if (syntax.token(i) == "}" && syntax.indentOf(syntax.token(i)).empty())
      return mender.add("close the block", {syntax.replace(after(syntax.token(i)), "\n}")});
}

}  // namespace

void mendSyntax(Mender &mender) {
  const Syntax &syntax = mender.syntax;
  const Text word = mender.word, previous = syntax.token(mender.index - 1);
  if (mender.says("function definition is not allowed") || mender.says("closing brace") ||
      mender.says("expected '}'"))
    return pairBraces(mender);
  if (word == ")" && previous == ",")
    mender.add("remove the last comma", {syntax.replace(previous, "")});
  if (word == previous && !isName(word))
    mender.add("write `" + word + "` once", {syntax.replace(word, "")});

  // Line ends that were written as escapes.
  const Text line = syntax.lineOf(word);
  if (word == "\\" && !line.contains('"')) {
    Edits edits;
    for (size_t at = line.find("\\n"); at != Text::npos; at = line.find("\\n", at + 2))
      edits.push_back(syntax.replace(line.substr(at, 2), "\n"));
    mender.add("break the line", edits);
  }
}

}  // namespace cutriage::repair
