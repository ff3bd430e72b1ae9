#include "analyzer/repair/syntax.h"

#include "analyzer/frontend/tokens.h"
#include "clang/AST/ASTContext.h"
#include "clang/Lex/Lexer.h"
#include "llvm/ADT/StringExtras.h"
#include "support/text.h"

namespace cutriage::repair {

using namespace clang;

Syntax::Syntax(const Program &program, const std::string &source)
    : program(program), source(source), lines_(splitLines(source)) {
  forEachToken(source, [&](const RawToken &raw) { tokens.push_back(raw.text); });
  for (const FunctionDecl *function :
       llvm::concat<const FunctionDecl *const>(program.functions, program.templates))
    if (const Text body = textOf(function->getBody());
        !body.empty() && !function->isTemplateInstantiation())
      functions.push_back(
          {function, textOf(function->getLocation()), body, runsOnDevice(*function)});

  for (size_t i = 0; i < tokens.size(); ++i)
    if (token(i) == "#" && token(i + 1) == "define") passages.push_back({lineOf(token(i))});
  for (const VarDecl *variable : program.variables) {
    const Text text = textOf(variable->getSourceRange());
    if (text.empty()) continue;
    passages.push_back({text});
    addVariable(*variable, this->source, through(text, token(indexOf(after(text)))));
  }
  for (const Function &function : functions) {
    for (const ParmVarDecl *parameter : function.declaration->parameters())
      addVariable(*parameter, function.body, {});
    addStatement(function.declaration->getBody(), function, function.body, -1);
  }
}

void Syntax::addStatement(const Stmt *node, const Function &function, Text block, int head) {
  if (!node) return;
  if (const auto *attributed = dyn_cast<AttributedStmt>(node))
    return addStatement(attributed->getSubStmt(), function, block, head);
  Text text = statementOf(node);
  const bool nests = isa<CompoundStmt, IfStmt, ForStmt, WhileStmt, DoStmt, SwitchStmt>(node);
  const bool isHeaded = llvm::is_contained({"if", "for", "while"}, token(indexOf(text)));
  if (nests && !text.empty()) block = text;
  if (nests) text = isHeaded ? through(text, token(partnerOf(indexOf(text) + 1))) : Text();

  // A dispatch macro has its lambda once for each dtype.
  const auto isSame = [&](const Passage &other) {
    return other.text.data() == text.data() && other.text.size() == text.size();
  };
  if (!text.empty() && llvm::any_of(passages, isSame)) return;
  const bool inHead = head >= 0 && covers(passages[head].text, textOf(node));
  if (const auto *group = dyn_cast<DeclStmt>(node))
    for (const Decl *declared : group->decls())
      if (const auto *variable = dyn_cast<VarDecl>(declared))
        addVariable(*variable, block, inHead ? Text() : text);
  if (inHead) return;
  if (!text.empty()) passages.push_back({text, node, &function, head});
  if (nests) {
    const int own = text.empty() ? head : static_cast<int>(passages.size()) - 1;
    for (const Stmt *child : node->children()) addStatement(child, function, block, own);
    return;
  }
  visitAll(node, [&](const Stmt &inner) {
    if (const auto *lambda = dyn_cast<LambdaExpr>(&inner))
      addStatement(lambda->getBody(), function, block, head);
  });
}

void Syntax::addVariable(const VarDecl &declaration, Text block, Text statement) {
  const Text name = textOf(declaration.getLocation());
  if (name.empty() || !declaration.getIdentifier() || name != declaration.getName()) return;
  Variable variable{&declaration, name, through(name, block), statement};
  if (const size_t next = indexOf(after(name)); token(next) == "=")
    variable.value = textOf(declaration.getInit());
  for (size_t i = indexOf(after(name)); covers(variable.scope, token(i)); ++i) {
    if (token(i) != name || llvm::is_contained({".", "->", "::"}, token(i - 1))) continue;
    variable.isUsed = true;
    variable.changes |= isAssigned(i);
  }
  variables.push_back(variable);
}

Text Syntax::textOf(clang::SourceRange range) const {
  const SourceManager &sources = *program.positions.sources;
  const CharSourceRange file = Lexer::makeFileCharRange(CharSourceRange::getTokenRange(range),
                                                        sources, program.context.getLangOpts());
  if (file.isInvalid() || sources.getFileID(file.getBegin()) != program.positions.file) return {};
  return source.slice(sources.getFileOffset(file.getBegin()), sources.getFileOffset(file.getEnd()));
}

Text Syntax::textOf(const Stmt *node) const {
  return node ? textOf(node->getSourceRange()) : Text();
}

Text Syntax::statementOf(const Stmt *node) const {
  if (const auto *attributed = dyn_cast_or_null<AttributedStmt>(node))
    node = attributed->getSubStmt();
  const Text text = textOf(node);
  if (text.empty() || text.ends_with(";")) return text;
  const Text next = token(indexOf(after(text)));
  return next == ";" ? through(text, next) : text;
}

SourcePos Syntax::posOf(Text text) const {
  const auto next = std::ranges::upper_bound(lines_, text.begin(), {}, &Text::begin);
  if (next == lines_.begin()) return {};
  return {static_cast<unsigned>(next - lines_.begin()),
          static_cast<unsigned>(text.begin() - next[-1].begin() + 1)};
}

Text Syntax::lineAt(unsigned line) const {
  return line - 1 < lines_.size() ? lines_[line - 1] : Text();
}
Text Syntax::lineOf(Text text) const { return lineAt(posOf(text).line); }
Text Syntax::indentOf(Text text) const { return lineOf(text).take_while(llvm::isSpace); }
Text Syntax::at(SourcePos pos) const { return lineAt(pos.line).substr(pos.column - 1, 0); }

size_t Syntax::indexOf(Text text) const {
  if (text.data() == nullptr) return tokens.size();
  return std::ranges::lower_bound(tokens, text.begin(), {}, &Text::begin) - tokens.begin();
}

Text Syntax::token(size_t index) const { return index < tokens.size() ? tokens[index] : Text(); }

llvm::ArrayRef<Text> Syntax::tokensOf(Text text) const {
  return llvm::ArrayRef(tokens).take_front(indexOf(after(text))).drop_front(indexOf(text));
}

bool Syntax::mentions(Text text, llvm::StringRef word) const {
  return llvm::is_contained(tokensOf(text), word);
}

size_t Syntax::partnerOf(size_t index) const {
  static constexpr std::pair<llvm::StringRef, llvm::StringRef> kPairs[] = {
      {"(", ")"}, {"[", "]"}, {"{", "}"}, {"<<<", ">>>"}};
  for (const auto &[open, close] : kPairs) {
    if (token(index) != open && token(index) != close) continue;
    int depth = 0;
    for (size_t i = index; i < tokens.size(); i += token(index) == open ? 1 : -1) {
      depth += static_cast<int>(token(i) == open) - static_cast<int>(token(i) == close);
      if (depth == 0) return i;
    }
  }
  return tokens.size();
}

std::vector<Text> Syntax::argumentsAt(size_t open) const {
  std::vector<Text> arguments;
  const size_t close = partnerOf(open);
  if (close == tokens.size()) return arguments;
  for (size_t first = open + 1, i = first; i <= close; ++i) {
    if (llvm::is_contained({"(", "[", "{", "<<<"}, token(i))) {
      i = partnerOf(i);
    } else if (token(i) == "," || i == close) {
      if (i > first) arguments.push_back(through(token(first), token(i - 1)));
      first = i + 1;
    }
  }
  return arguments;
}

bool Syntax::isAssigned(size_t index) const {
  size_t next = index + 1;
  while (token(next) == "[" || token(next) == ".")
    next = token(next) == "[" ? partnerOf(next) + 1 : next + 2;
  const bool givesAddress =
      token(index - 1) == "&" && token(index - 2) == "(" && token(index - 3).starts_with("atomic");
  return givesAddress || llvm::is_contained({"++", "--"}, token(index - 1)) ||
         llvm::is_contained(
             {"=", "+=", "-=", "*=", "/=", "%=", "<<=", ">>=", "|=", "&=", "^=", "++", "--"},
             token(next));
}

std::vector<size_t> Syntax::callsOf(const Function &function) const {
  std::vector<size_t> calls;
  for (size_t i = 0; i < tokens.size(); ++i) {
    if (token(i) != function.name || !functionAt(token(i))) continue;
    size_t next = i + 1;
    if (token(next) == "<")
      while (next < tokens.size() && !llvm::is_contained({"(", "<<<", ";"}, token(next))) ++next;
    if (token(next) == "<<<") next = partnerOf(next) + 1;
    if (token(next) == "(") calls.push_back(next);
  }
  return calls;
}

const Function *Syntax::functionAt(Text text) const {
  const auto found =
      llvm::find_if(functions, [&](const Function &one) { return covers(one.body, text); });
  return found == functions.end() ? nullptr : &*found;
}

const Function *Syntax::functionNamed(llvm::StringRef name) const {
  const auto found = std::ranges::find(functions, name, &Function::name);
  return found == functions.end() ? nullptr : &*found;
}

std::vector<const Variable *> Syntax::visibleAt(Text text) const {
  std::vector<const Variable *> visible;
  for (const Variable &variable : llvm::reverse(variables))
    if (covers(variable.scope, text) && !covers(variable.value, text) &&
        std::ranges::count(visible, variable.name, &Variable::name) == 0)
      visible.push_back(&variable);
  return visible;
}

const Variable *Syntax::lookUp(llvm::StringRef name, Text place) const {
  for (const Variable &variable : llvm::reverse(variables))
    if (variable.name == name && covers(variable.scope, place)) return &variable;
  return nullptr;
}

const Passage *Syntax::passageAt(Text text) const {
  const Passage *best = nullptr;
  for (const Passage &passage : passages)
    if (covers(passage.text, text) && (!best || passage.text.size() < best->text.size()))
      best = &passage;
  return best;
}

Edit Syntax::replace(Text old, const llvm::Twine &text) const {
  const std::string whole = text.str();
  llvm::StringRef fresh = whole;
  while (!old.empty() && !fresh.empty() && old.front() == fresh.front())
    old = old.drop_front(), fresh = fresh.drop_front();
  while (!old.empty() && !fresh.empty() && old.back() == fresh.back())
    old = old.drop_back(), fresh = fresh.drop_back();
  return {{posOf(old), posOf(after(old))}, fresh.str()};
}

Edit Syntax::remove(Text statement) const {
  unsigned first = posOf(statement).line;
  const unsigned last = posOf(after(statement)).line;
  const Text rest = through(after(statement), lineAt(last)).trim();
  if (after(indentOf(statement)).begin() != statement.begin() || last >= lines_.size() ||
      !(rest.empty() || rest.starts_with("//")))
    return replace(statement, "");
  if (lineAt(first - 1).trim().starts_with("#pragma unroll")) --first;
  return {{{first, 1}, {last + 1, 1}}, ""};
}

Edit Syntax::insertBefore(Text statement, const llvm::Twine &text) const {
  const Text indent = indentOf(statement);
  if (indent.end() != statement.begin()) return replace(before(statement), text + " ");
  const Text previous = lineAt(posOf(statement).line - 1);
  const Text line = previous.trim().starts_with("#pragma") ? previous : indent;
  return replace(before(line), indent + text + "\n");
}

bool isName(llvm::StringRef token) {
  return !token.empty() && (llvm::isAlpha(token.front()) || token.front() == '_');
}

bool areAlike(llvm::StringRef one, llvm::StringRef other) {
  const auto wordsOf = [](llvm::StringRef name) {
    const std::string snake = llvm::convertToSnakeFromCamelCase(name);
    std::vector<std::string> words;
    for (const llvm::StringRef word : llvm::split(snake, '_'))
      if (!word.empty()) words.push_back(word.str());
    return words;
  };
  const std::vector<std::string> ones = wordsOf(one), others = wordsOf(other);
  const size_t shared = llvm::count_if(
      ones, [&](const std::string &word) { return llvm::is_contained(others, word); });
  return (shared != 0 && shared + 1 >= std::max(ones.size(), others.size())) ||
         (std::min(one.size(), other.size()) > 1 && one.edit_distance_insensitive(other) <= 1);
}

}  // namespace cutriage::repair
