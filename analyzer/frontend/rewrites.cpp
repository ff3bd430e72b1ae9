// The small changes that often mend a kernel, found on its syntax tree.
#include <set>

#include "analyzer/frontend/program.h"
#include "analyzer/frontend/tokens.h"
#include "clang/AST/ASTContext.h"
#include "clang/AST/Attr.h"
#include "clang/AST/ExprCXX.h"
#include "clang/Lex/Lexer.h"
#include "llvm/Support/FormatVariadic.h"

namespace cutriage {
namespace {

using namespace clang;

/// Of a function that is called, also where Clang could not resolve the call.
std::string plainNameOf(const Expr &callee) {
  const Expr *bare = callee.IgnoreImpCasts();
  if (const auto *name = dyn_cast<DeclRefExpr>(bare)) return name->getNameInfo().getAsString();
  const auto *lookup = dyn_cast<UnresolvedLookupExpr>(bare);
  return lookup ? lookup->getName().getAsString() : "";
}

bool isOperator(const Stmt *node, std::initializer_list<BinaryOperatorKind> kinds) {
  const auto *binary = dyn_cast_or_null<BinaryOperator>(node);
  return binary && llvm::is_contained(kinds, binary->getOpcode());
}

bool holds(const Stmt *root, llvm::function_ref<bool(const Stmt *)> test) {
  bool found = false;
  visitAll(root, [&](const Stmt &node) { found |= test(&node); });
  return found;
}

class RewriteFinder {
 public:
  using enum Rewrite::Kind;

  RewriteFinder(const Program &program, const std::string &source)
      : places_(program.positions), language_(program.context.getLangOpts()), source_(source) {}

  void visit(const FunctionDecl &function) {
    onDevice_ = runsOnDevice(function);
    visit(function.getBody(), nullptr, false);
    onDevice_ = false;
  }

  void visit(const Stmt *node, const Stmt *parent, bool inIndex) {
    if (!node) return;
    if (const auto *binary = dyn_cast<BinaryOperator>(node)) onOperator(*binary, parent, inIndex);
    if (const auto *launch = dyn_cast<CUDAKernelCallExpr>(node)) onLaunch(*launch->getConfig());
    if (isa<CallExpr, RecoveryExpr>(node)) onCall(cast<Expr>(*node), parent);
    if (const auto *number = dyn_cast<IntegerLiteral>(node)) onNumber(*number);
    if (const auto *branch = dyn_cast<IfStmt>(node)) onGuard(branch->getCond(), branch->getThen());
    if (const auto *loop = dyn_cast<ForStmt>(node)) onGuard(loop->getCond(), nullptr);
    if (const auto *loop = dyn_cast<WhileStmt>(node)) onGuard(loop->getCond(), nullptr);
    if (const auto *group = dyn_cast<DeclStmt>(node))
      for (const Decl *declared : group->decls())
        if (const auto *variable = dyn_cast<VarDecl>(declared)) onVariable(*variable);
    if (onDevice_ && isa_and_nonnull<CompoundStmt>(parent))
      add(AddBarrier, node->getBeginLoc(), "add __syncthreads()", before(node->getBeginLoc()),
          "__syncthreads();\n" + indentAt(node->getBeginLoc()));

    const auto *subscript = dyn_cast<ArraySubscriptExpr>(node);
    const bool isWritten = !isa<ImplicitCastExpr, FullExpr, MaterializeTemporaryExpr>(node);
    for (const Stmt *child : node->children())
      visit(child, isWritten ? node : parent,
            inIndex || (subscript && child == subscript->getRHS()));
  }

  /// For macros and attributes, and for names that nothing declares: the tree has none of them.
  void visitTokens() {
    std::vector<StringRef> words;
    lexRaw(source_, [&](const RawToken &token) { words.push_back(token.text); }, [](auto) {});
    const SourceLocation start = places_.sources->getLocForStartOfFile(places_.file);
    const auto at = [&](size_t i) {
      return start.getLocWithOffset(static_cast<int>(words[i].data() - source_.data()));
    };
    for (size_t i = 0; i + 3 < words.size(); ++i) {
      const bool takesOne = words[i + 1] == "(" && words[i + 3] == ")";
      const std::string operand = takesOne ? words[i + 2].str() : "";
      if (words[i] == "AT_DISPATCH_FLOATING_TYPES_AND_HALF")
        add(NoHalfDispatch, at(i), "do not dispatch on half", at(i), "AT_DISPATCH_FLOATING_TYPES");
      if (words[i] == "__constant__")
        add(ConstantToGlobal, at(i), "keep the array in global memory", at(i), "__device__");
      if (words[i] == "sizeof" && operand == "scalar_t")
        add(WidestSize, at(i), "make room for the widest dispatched type", at(i + 2), "double");
      if (takesOne &&
          llvm::is_contained({"CHECK_INPUT", "CHECK_CUDA", "CHECK_CONTIGUOUS"}, words[i]))
        add(SpellOutCheck, at(i), "spell out the check", {at(i), at(i + 3)},
            llvm::formatv("TORCH_CHECK({0}.is_cuda() && {0}.is_contiguous())", operand));
    }
  }

  std::vector<Rewrite> found;

 private:
  void onOperator(const BinaryOperator &node, const Stmt *parent, bool inIndex) {
    const SourceLocation at = node.getOperatorLoc();
    const Expr &left = *node.getLHS(), &right = *node.getRHS();
    const BinaryOperatorKind kind = node.getOpcode();
    if (kind == BO_Assign) onStartValue(right);
    if (kind == BO_Mul && inIndex) add(WidenProduct, at, "multiply in 64 bits", at, "* 1LL *");
    if (kind == BO_Div && !node.getType()->isFloatingType() && isWholeValue(parent) &&
        !isOperator(left.IgnoreParenImpCasts(), {BO_Add, BO_Sub}))
      add(RoundUp, at, "round the quotient up", node.getSourceRange(),
          "(" + textOf(left) + " + " + textOf(right) + " - 1) / " + textOf(right));
    // atomicAdd gives the old value, and += the new one.
    if (kind == BO_AddAssign && onDevice_ && !isa_and_nonnull<Expr, DeclStmt, ReturnStmt>(parent)) {
      const auto *pointee = dyn_cast<UnaryOperator>(&left);
      add(AddAtomically, at, "add atomically", node.getSourceRange(),
          "atomicAdd(" + (pointee ? textOf(*pointee->getSubExpr()) : "&" + textOf(left)) + ", " +
              textOf(right) + ")");
    }
  }

  void onCall(const Expr &call, const Stmt *parent) {
    const auto parts = llvm::to_vector(call.children());
    if (parts.empty() || !parts[0]) return;
    const Expr &callee = *cast<Expr>(parts[0]);
    const std::string name = plainNameOf(callee);
    const SourceLocation at = call.getBeginLoc();
    if (name == "empty" || name == "empty_like")
      add(AllocateZeros, at, "start from zeros", callee.getEndLoc(), "zeros" + name.substr(5));
    if (name != "min" && name != "max") return;
    add(CompareIn64Bits, at, "compare in 64 bits", callee.getSourceRange(),
        "std::" + name + "<int64_t>");
    if (name != "min" || parts.size() != 3 || !isWholeValue(parent)) return;
    for (const Stmt *operand : llvm::drop_begin(parts))
      if (holds(operand, [](const Stmt *node) { return isOperator(node, {BO_Div}); }))
        add(Uncap, at, "do not cap the grid", call.getSourceRange(), textOf(*operand));
  }

  void onLaunch(const CallExpr &configuration) {
    const auto isGiven = [&](unsigned i) {
      return i < configuration.getNumArgs() && !isa<CXXDefaultArgExpr>(configuration.getArg(i));
    };
    if (!isGiven(1)) return;
    const Expr &last = *configuration.getArg(isGiven(2) ? 2 : 1);
    const std::string text = textOf(last);
    if (!isGiven(2))
      add(SharedPerThread, last.getBeginLoc(), "give each thread a value of shared memory",
          last.getSourceRange(), text + ", " + text + " * sizeof(float)");
    else if (text != "0")
      add(SharedInBytes, last.getBeginLoc(), "give the size in bytes", last.getSourceRange(),
          "(" + text + ") * sizeof(float)");
  }

  /// It may stand in a #define.
  void onNumber(const IntegerLiteral &number) {
    const SourceLocation at = places_.sources->getSpellingLoc(number.getLocation());
    if (!onDevice_ &&
        llvm::is_contained({1536U, 2048U, 4096U}, number.getValue().getLimitedValue()))
      add(SmallerBlock, at, "use 1024 threads", at, "1024");
  }

  void onGuard(const Expr *condition, const Stmt *then) {
    const bool returns = holds(then, [](const Stmt *node) { return isa<ReturnStmt>(node); });
    visitAll(condition, [&](const Stmt &node) {
      if (!isOperator(&node, {BO_LE, BO_GT})) return;
      const SourceLocation at = cast<BinaryOperator>(node).getOperatorLoc();
      if (isOperator(&node, {BO_LE}))
        add(ExcludeBound, at, "leave out the bound itself", at, "<");
      else if (returns)
        add(ReturnAtBound, at, "return at the bound itself", at, ">=");
    });
  }

  void onVariable(const VarDecl &variable) {
    const SourceLocation at = variable.getBeginLoc(), name = variable.getLocation();
    const QualType type = variable.getType();
    if (variable.getInit()) onStartValue(*variable.getInit());
    if (textOf(at) == "const" && type->isIntegerType())
      add(DropConst, at, "let the variable change",
          CharSourceRange::getCharRange(at, variable.getTypeSpecStartLoc()), "");
    if (variable.hasExternalStorage() && variable.getEndLoc() != name)
      add(UnsizeShared, at, "leave the size to the launch", {name, variable.getEndLoc()},
          textOf(name) + "[]");
    if (!variable.getInit() && variable.hasLocalStorage() && !variable.hasAttr<CUDASharedAttr>() &&
        (type->isFloatingType() || (type->isDependentType() && !type->isArrayType())))
      add(Initialize, at, "start from zero", name, textOf(name) + " = 0");
  }

  void onStartValue(const Expr &value) {
    if (!value.getType()->isFloatingType() && !value.isTypeDependent() &&
        !isa<IntegerLiteral, FloatingLiteral>(value))
      return;
    const std::string text = textOf(value);
    const StringRef whole = StringRef(text).rtrim("fF").split('.').first;
    const bool isWhole = StringRef(text).split('.').second.rtrim("0fF").empty();
    const auto start = [&](Rewrite::Kind kind, const std::string &words, const char *code) {
      add(kind, places_.sources->getFileLoc(value.getBeginLoc()), "start from " + words,
          value.getSourceRange(), code);
    };
    const bool isZero = isWhole && whole == "0";
    if (isZero || StringRef(text).ends_with("FLT_MIN") || StringRef(text).ends_with("::min()"))
      start(StartFromExtreme, "minus infinity", "-INFINITY");
    if (isZero) {
      start(StartFromExtreme, "infinity", "INFINITY");
      start(StartFromExtreme, "one", "1");
    }
    if (isWhole && whole == "1") start(StartFromZero, "zero", "0");
  }

  /// What takes its place then needs no parentheses.
  static bool isWholeValue(const Stmt *parent) {
    return !isa_and_nonnull<BinaryOperator, UnaryOperator>(parent) ||
           isOperator(parent, {BO_Assign});
  }

  static CharSourceRange before(SourceLocation at) { return CharSourceRange::getCharRange(at, at); }

  std::string indentAt(SourceLocation at) const {
    return Lexer::getIndentationForLine(at, *places_.sources).str();
  }

  std::string textOf(clang::SourceRange tokens) const {
    return Lexer::getSourceText(CharSourceRange::getTokenRange(tokens), *places_.sources, language_)
        .str();
  }
  std::string textOf(const Stmt &node) const { return textOf(node.getSourceRange()); }

  void add(Rewrite::Kind kind, SourceLocation at, std::string message, clang::SourceRange tokens,
           std::string text) {
    add(kind, at, std::move(message), CharSourceRange::getTokenRange(tokens), std::move(text));
  }

  /// Only what is written in the file, and once, though a macro may expand it for each dtype.
  void add(Rewrite::Kind kind, SourceLocation at, std::string message, CharSourceRange replaced,
           std::string text) {
    if (!places_.isWrittenInPlace(at)) return;
    const CharSourceRange range = Lexer::makeFileCharRange(replaced, *places_.sources, language_);
    const Edit edit{{places_.of(range.getBegin()), places_.of(range.getEnd())}, std::move(text)};
    if (edit.range.begin.line != 0 && seen_.emplace(places_.of(at), edit.text).second)
      found.push_back({kind, places_.of(at), {std::move(message), {edit}}});
  }

  const Positions &places_;
  const LangOptions &language_;
  const std::string &source_;
  bool onDevice_ = false;
  std::set<std::pair<SourcePos, std::string>> seen_;
};

}  // namespace

std::vector<Rewrite> findRewrites(const Program &program, const std::string &source) {
  RewriteFinder finder(program, source);
  for (const FunctionDecl *function :
       llvm::concat<const FunctionDecl *const>(program.functions, program.templates))
    if (!function->isTemplateInstantiation()) finder.visit(*function);
  for (const VarDecl *variable : program.variables)
    finder.visit(variable->getInit(), nullptr, false);
  finder.visitTokens();
  return std::move(finder.found);
}

}  // namespace cutriage
