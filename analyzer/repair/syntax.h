// A file's tokens, functions and variables, each as a piece of its text. The tree of a file that
// does not compile has holes, so what the tokens can tell is taken from them.
#pragma once

#include "analyzer/frontend/program.h"
#include "analyzer/repair/variation.h"
#include "clang/AST/ExprCXX.h"

namespace cutriage::repair {

/// It points into the source, and so is a place too. Empty where a macro hides the code.
using Text = llvm::StringRef;
using Edits = std::vector<Edit>;

inline bool covers(Text outer, Text inner) {
  return !outer.empty() && outer.begin() <= inner.begin() && inner.end() <= outer.end();
}
inline Text before(Text text) { return text.take_front(0); }
inline Text after(Text text) { return text.drop_front(text.size()); }
/// From the start of one to the end of the other.
inline Text through(Text first, Text last) {
  return {first.begin(), static_cast<size_t>(std::max(last.end(), first.begin()) - first.begin())};
}

struct Function {
  const clang::FunctionDecl *declaration;
  Text name, body;
  bool onDevice = false;
};

struct Variable {
  const clang::VarDecl *declaration;
  Text name;
  Text scope;      ///< From its name on.
  Text statement;  ///< Empty for a parameter, and in the head of a loop.
  Text value;      ///< Its initializer.
  bool isUsed = false, changes = false;
};

/// A statement, or the head of a branch or a loop, or a definition outside the functions.
struct Passage {
  Text text;
  const clang::Stmt *node = nullptr;
  const Function *function = nullptr;
  int head = -1;  ///< The passage that it runs under.
};

class Syntax {
 public:
  Syntax(const Program &program, const std::string &source);
  Syntax(const Syntax &) = delete;

  Text textOf(clang::SourceRange range) const;
  Text textOf(const clang::Stmt *node) const;
  /// With its semicolon.
  Text statementOf(const clang::Stmt *node) const;
  Text lineOf(Text text) const;
  Text lineAt(unsigned line) const;
  Text indentOf(Text text) const;
  SourcePos posOf(Text text) const;
  Text at(SourcePos pos) const;

  /// The first that does not begin before the text.
  size_t indexOf(Text text) const;
  /// Empty beyond either end.
  Text token(size_t index) const;
  llvm::ArrayRef<Text> tokensOf(Text text) const;
  bool mentions(Text text, llvm::StringRef word) const;
  /// The bracket that matches this one, or an index beyond the end.
  size_t partnerOf(size_t index) const;
  /// Between the bracket and its partner.
  std::vector<Text> argumentsAt(size_t open) const;
  /// The name at this index is that of a variable which is assigned to, as a whole or in part.
  bool isAssigned(size_t index) const;
  /// The arguments of each call or launch of the function, by the index of their parenthesis.
  std::vector<size_t> callsOf(const Function &function) const;

  const Function *functionAt(Text text) const;
  const Function *functionNamed(llvm::StringRef name) const;
  /// The innermost first, and none that another hides.
  std::vector<const Variable *> visibleAt(Text text) const;
  const Variable *lookUp(llvm::StringRef name, Text place) const;
  /// The shortest.
  const Passage *passageAt(Text text) const;

  /// It leaves alone what the two have in common at their ends.
  Edit replace(Text old, const llvm::Twine &text) const;
  /// With its lines, where it has them to itself.
  Edit remove(Text statement) const;
  /// On a line of its own, if the statement starts one.
  Edit insertBefore(Text statement, const llvm::Twine &text) const;

  const Program &program;
  const Text source;
  std::vector<Text> tokens;  ///< Those of directives too.
  std::vector<Function> functions;
  std::vector<Variable> variables;
  std::vector<Passage> passages;

 private:
  void addStatement(const clang::Stmt *node, const Function &function, Text block, int head);
  void addVariable(const clang::VarDecl &declaration, Text block, Text statement);

  std::vector<Text> lines_;
};

bool isName(llvm::StringRef token);
/// Whether one could be a slip for the other: they share a word, or differ in one letter.
bool areAlike(llvm::StringRef one, llvm::StringRef other);

/// For each of the syntax's passages, as in Variation::distance.
std::vector<unsigned> distancesFrom(const Syntax &syntax, const std::vector<Lead> &leads);
constexpr unsigned kFarthest = 6;

}  // namespace cutriage::repair
