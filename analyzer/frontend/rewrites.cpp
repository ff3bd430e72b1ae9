// The small changes that rules offer as their fixes, found on the syntax tree.
#include <set>

#include "analyzer/frontend/program.h"
#include "clang/AST/ASTContext.h"
#include "clang/AST/ExprCXX.h"
#include "clang/Lex/Lexer.h"

namespace cutriage {
namespace {

using namespace clang;

/// Of a function that is called, also in a template.
std::string plainNameOf(const Expr &callee) {
  const Expr *bare = callee.IgnoreImpCasts();
  if (const auto *name = dyn_cast<DeclRefExpr>(bare)) return name->getNameInfo().getAsString();
  const auto *lookup = dyn_cast<UnresolvedLookupExpr>(bare);
  return lookup ? lookup->getName().getAsString() : "";
}

class RewriteFinder {
 public:
  using enum Rewrite::Kind;

  explicit RewriteFinder(const Program &program)
      : places_(program.positions), language_(program.context.getLangOpts()) {}

  void visit(const FunctionDecl &function) {
    onDevice_ = runsOnDevice(function);
    visit(function.getBody(), nullptr, false);
  }

  std::vector<Rewrite> found;

 private:
  void visit(const Stmt *node, const Stmt *parent, bool inIndex) {
    if (!node) return;
    if (const auto *binary = dyn_cast<BinaryOperator>(node)) onOperator(*binary, parent, inIndex);
    if (const auto *call = dyn_cast<CallExpr>(node)) onCall(*call);

    const auto *subscript = dyn_cast<ArraySubscriptExpr>(node);
    const bool isWritten = !isa<ImplicitCastExpr, FullExpr, MaterializeTemporaryExpr>(node);
    for (const Stmt *child : node->children())
      visit(child, isWritten ? node : parent,
            inIndex || (subscript && child == subscript->getRHS()));
  }

  void onOperator(const BinaryOperator &node, const Stmt *parent, bool inIndex) {
    const SourceLocation at = node.getOperatorLoc();
    const Expr &left = *node.getLHS(), &right = *node.getRHS();
    const BinaryOperatorKind kind = node.getOpcode();
    if (kind == BO_Mul && inIndex) add(WidenProduct, at, "multiply in 64 bits", at, "* 1LL *");
    // atomicAdd gives the old value, and += the new one.
    if (kind == BO_AddAssign && onDevice_ && !isa_and_nonnull<Expr, DeclStmt, ReturnStmt>(parent)) {
      const auto *pointee = dyn_cast<UnaryOperator>(&left);
      add(AddAtomically, at, "add atomically", node.getSourceRange(),
          "atomicAdd(" + (pointee ? textOf(*pointee->getSubExpr()) : "&" + textOf(left)) + ", " +
              textOf(right) + ")");
    }
  }

  void onCall(const CallExpr &call) {
    const std::string name = plainNameOf(*call.getCallee());
    if (name == "empty" || name == "empty_like")
      add(AllocateZeros, call.getBeginLoc(), "start from zeros", call.getCallee()->getEndLoc(),
          "zeros" + name.substr(5));
  }

  std::string textOf(const Stmt &node) const {
    return Lexer::getSourceText(CharSourceRange::getTokenRange(node.getSourceRange()),
                                *places_.sources, language_)
        .str();
  }

  /// Only what is written in the file, and once, though a macro may expand it for each dtype.
  void add(Rewrite::Kind kind, SourceLocation at, std::string message, clang::SourceRange tokens,
           std::string text) {
    if (!places_.isWrittenInPlace(at)) return;
    const CharSourceRange range = Lexer::makeFileCharRange(CharSourceRange::getTokenRange(tokens),
                                                           *places_.sources, language_);
    const Edit edit{{places_.of(range.getBegin()), places_.of(range.getEnd())}, std::move(text)};
    if (edit.range.begin.line != 0 && seen_.emplace(places_.of(at), edit.text).second)
      found.push_back({kind, places_.of(at), {std::move(message), {edit}}});
  }

  const Positions &places_;
  const LangOptions &language_;
  bool onDevice_ = false;
  std::set<std::pair<SourcePos, std::string>> seen_;
};

}  // namespace

std::vector<Rewrite> findRewrites(const Program &program) {
  RewriteFinder finder(program);
  for (const FunctionDecl *function :
       llvm::concat<const FunctionDecl *const>(program.functions, program.templates))
    if (!function->isTemplateInstantiation()) finder.visit(*function);
  return std::move(finder.found);
}

}  // namespace cutriage
