// Collects the variations of one file. Each vary_*.cpp has the edits of one kind of construct.
#pragma once

#include <map>

#include "analyzer/repair/syntax.h"

namespace cutriage::repair {

using Role = Variation::Role;

/// Where an expression stands.
struct Setting {
  const Function &function;
  const clang::Stmt *parent = nullptr;  ///< As written, so no implicit cast.
  Role role = Role::Value;
  Text array;  ///< The one that it indexes.
};

class Varier {
 public:
  Varier(const Syntax &syntax, const std::vector<Lead> &leads)
      : syntax(syntax), distances_(distancesFrom(syntax, leads)) {}

  /// The first edit gives the distance. Those of one `slip` are also offered together, as the same
  /// slip is often made on several lines.
  void add(Role role, int doubt, const llvm::Twine &message, Edits edits,
           const llvm::Twine &slip = "");
  /// "use NEW in place of OLD".
  void substitute(Role role, int doubt, Text old, const llvm::Twine &text,
                  const llvm::Twine &slip = "");
  std::vector<Variation> finish() &&;

  const Syntax &syntax;

 private:
  const std::vector<unsigned> distances_;
  std::vector<Variation> found_;
  std::map<std::string, std::vector<size_t>> slips_;
};

/// Without parentheses and implicit casts; null if it is no such operator.
const clang::BinaryOperator *asOperator(const clang::Stmt *node,
                                        std::initializer_list<clang::BinaryOperatorKind> kinds);
/// The operands of a chain of one operator.
std::vector<const clang::Expr *> operandsOf(const clang::Expr *node,
                                            clang::BinaryOperatorKind kind);
/// Also a type that a template leaves open, and the classes of 16-bit floats.
bool isReal(clang::QualType type);
bool isWhole(clang::QualType type);
/// Of a function that is called; empty for a method.
Text calleeOf(const Syntax &syntax, const clang::CallExpr &call);

void varyExpression(const clang::Expr &node, const Setting &setting, Varier &varier);
void varyLayout(const clang::Expr &node, const Setting &setting, Varier &varier);
void varyBuiltins(const Passage &passage, Varier &varier);
void varyLaunch(const clang::Expr &node, const Setting &setting, Varier &varier);
void varySizes(Varier &varier);
void varyStatement(const Passage &passage, Varier &varier);
void varyVariable(const Variable &variable, Varier &varier);

}  // namespace cutriage::repair
