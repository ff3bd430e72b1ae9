// Another variable, number, operator or function.
#include "analyzer/repair/varier.h"
#include "clang/AST/ASTContext.h"

namespace cutriage::repair {
namespace {

using namespace clang;

bool canStandFor(QualType one, QualType other) {
  if (isWhole(one) || isReal(one)) return isWhole(one) ? isWhole(other) : isReal(other);
  const auto elementOf = [](QualType type) {
    if (type->isPointerType()) return type->getPointeeType().getCanonicalType().getTypePtr();
    const ArrayType *array = type->getAsArrayTypeUnsafe();
    return array ? array->getElementType().getCanonicalType().getTypePtr() : nullptr;
  };
  return elementOf(one) && elementOf(one) == elementOf(other);
}

/// It may differ between threads or between turns of a loop, as an index does and a size does not.
bool varies(const Syntax &syntax, const Variable &variable, unsigned depth = 0) {
  constexpr unsigned kDeepest = 8;
  return variable.changes || llvm::any_of(syntax.tokensOf(variable.value), [&](Text word) {
           const Variable *other = syntax.lookUp(word, word);
           return word == "threadIdx" || word == "blockIdx" ||
                  (other && other != &variable && depth < kDeepest &&
                   varies(syntax, *other, depth + 1));
         });
}

bool isFilledFrom(const Syntax &syntax, const Variable &array, Text source) {
  return llvm::any_of(syntax.tokensOf(array.scope), [&](Text word) {
    const Passage *store = word == array.name && syntax.isAssigned(syntax.indexOf(word))
                               ? syntax.passageAt(word)
                               : nullptr;
    return store && syntax.mentions(store->text, source);
  });
}

void varyName(const DeclRefExpr &node, const Setting &setting, Varier &varier) {
  const Syntax &syntax = varier.syntax;
  const Text name = syntax.textOf(&node);
  const Variable *own = syntax.lookUp(name, name);
  if (!own || syntax.isAssigned(syntax.indexOf(name))) return;
  const QualType type = own->declaration->getType();
  const BinaryOperator *quotient = asOperator(setting.parent, {BO_Div});
  const bool scales = quotient && setting.role == Role::Value && isWhole(type);
  const bool isArray = !isWhole(type) && !isReal(type);
  const bool ownVaries = varies(syntax, *own);
  for (const Variable *other : syntax.visibleAt(name)) {
    if (other == own || !canStandFor(type, other->declaration->getType())) continue;
    int doubt = varies(syntax, *other) == ownVaries || isArray ? 4 : 6;
    if (areAlike(own->name, other->name)) --doubt;
    if (syntax.mentions(own->value, other->name)) --doubt;
    if (!other->isUsed) doubt -= 2;
    if (scales) --doubt;
    if (isArray && isFilledFrom(syntax, *own, other->name)) --doubt;
    varier.substitute(
        isArray ? Role::Index : setting.role, doubt, name, other->name,
        doubt < 4 ? (setting.function.name + " " + name + " " + other->name).str() : "");
  }
}

void varyNumber(const IntegerLiteral &node, const Setting &setting, Varier &varier) {
  const Text text = varier.syntax.textOf(&node);
  uint64_t value = 0;
  if (text.getAsInteger(10, value) || setting.role == Role::Launch ||
      isa_and_nonnull<CompoundAssignOperator>(setting.parent))
    return;
  const int doubt = setting.role == Role::Bound && setting.function.onDevice ? 3 : 4;
  const auto offer = [&](uint64_t other, int more) {
    varier.substitute(setting.role, doubt + more, text, llvm::Twine(other));
  };
  // A loop that does not start or end at 0 leaves something out.
  if (value > 0) offer(0, value == 1 && setting.role == Role::Bound ? -2 : 1);
  if (value > 2) offer(2 * value, 0), offer(value / 2, 0);
  if (value == 2) offer(1, 0);
  offer(value + 1, 1);
}

void varyOperator(const BinaryOperator &node, const Setting &setting, Varier &varier) {
  struct Sibling {
    BinaryOperatorKind from, to;
    int doubt;
  };
  static constexpr Sibling kSiblings[] = {{BO_LE, BO_LT, 1},
                                          {BO_GT, BO_GE, 2},
                                          {BO_LT, BO_LE, 4},
                                          {BO_GE, BO_GT, 4},
                                          {BO_LT, BO_GT, 5},
                                          {BO_GT, BO_LT, 4},
                                          {BO_EQ, BO_NE, 5},
                                          {BO_NE, BO_EQ, 5},
                                          {BO_LAnd, BO_LOr, 5},
                                          {BO_LOr, BO_LAnd, 5},
                                          {BO_Add, BO_Sub, 4},
                                          {BO_Sub, BO_Add, 3},
                                          {BO_Mul, BO_Div, 5},
                                          {BO_Div, BO_Mul, 4},
                                          {BO_Div, BO_Rem, 4},
                                          {BO_Rem, BO_Div, 4},
                                          {BO_Mul, BO_Add, 5},
                                          {BO_Assign, BO_AddAssign, 4},
                                          {BO_AddAssign, BO_Assign, 4},
                                          {BO_SubAssign, BO_AddAssign, 4}};
  const Syntax &syntax = varier.syntax;
  const Text whole = syntax.textOf(&node), sign = syntax.textOf(node.getOperatorLoc());
  const Text left = syntax.textOf(node.getLHS()), right = syntax.textOf(node.getRHS());
  if (sign != node.getOpcodeStr() || left.empty() || right.empty()) return;
  const BinaryOperatorKind kind = node.getOpcode();
  const bool isInteger = isWhole(node.getType());
  for (const auto &[from, to, doubt] : kSiblings)
    if (from == kind && (to != BO_Rem || isInteger))
      varier.substitute(setting.role, doubt, whole,
                        through(whole, before(sign)) + BinaryOperator::getOpcodeStr(to) +
                            through(after(sign), whole));

  if (node.isAdditiveOp() || node.isMultiplicativeOp()) {
    const auto isNumber = [](const Expr *operand) {
      return isa<IntegerLiteral, FloatingLiteral>(operand->IgnoreParenImpCasts());
    };
    // A bare number in an index is odd, unlike a named size.
    const auto doubtOf = [&](const Expr *operand, Text text) {
      return !isNumber(operand) || isName(text) ? 4 : isInteger ? 2 : 3;
    };
    if (kind != BO_Rem) varier.substitute(setting.role, doubtOf(node.getRHS(), right), whole, left);
    if (kind == BO_Add || kind == BO_Mul)
      varier.substitute(setting.role, doubtOf(node.getLHS(), left), whole, right);
  }
  if ((kind == BO_Sub || kind == BO_Div) && !isa<BinaryOperator>(node.getLHS()->IgnoreImpCasts()))
    varier.substitute(setting.role, 4, whole, right + " " + sign + " " + left);
  if (kind == BO_Div && isInteger && setting.role == Role::Value)
    varier.substitute(Role::Value, 0, left, "static_cast<float>(" + left + ")");
  if (kind == BO_Mul && isInteger && syntax.program.context.getTypeSize(node.getType()) < 64 &&
      !asOperator(node.getLHS(), {BO_Mul}))
    varier.add(Role::Width, 1, "multiply in 64 bits", {syntax.replace(sign, "* 1LL *")},
               setting.function.name);
}

/// GELU is x / 2 * (1 + f), where f is erf(x / sqrt(2)) or a tanh that comes close to it.
void makeGeluExact(const CallExpr &call, Varier &varier) {
  const Syntax &syntax = varier.syntax;
  if (!syntax.source.contains("0.0447") && !syntax.source.contains("0.03567")) return;
  std::vector<Text> texts = {syntax.textOf(call.getArg(0))};
  for (size_t i = 0; i < texts.size() && i < 16; ++i)
    for (const Text word : syntax.tokensOf(texts[i])) {
      const Variable *variable = syntax.lookUp(word, word);
      if (!variable || !isReal(variable->declaration->getType())) continue;
      const auto isCubed = [&](Text text) {
        return llvm::count(syntax.tokensOf(text), word) >= 2 || text.contains("pow");
      };
      if (isCubed(texts[i]))
        return varier.add(
            Role::Precision, 0, "use the exact form of GELU",
            {syntax.replace(syntax.textOf(&call), "erff(" + word + " * 0.70710678f)")}, "gelu");
      texts.push_back(variable->value);
    }
}

void varyCall(const CallExpr &call, const Setting &setting, Varier &varier) {
  static constexpr std::pair<llvm::StringRef, llvm::StringRef> kOpposites[] = {
      {"min", "max"},    {"fminf", "fmaxf"}, {"fmin", "fmax"},  {"sqrtf", "rsqrtf"},
      {"sqrt", "rsqrt"}, {"expf", "exp2f"},  {"logf", "log2f"}, {"floorf", "ceilf"}};
  const Syntax &syntax = varier.syntax;
  const Text name = calleeOf(syntax, call), whole = syntax.textOf(&call);
  if (name.empty() || call.getNumArgs() == 0 || !setting.function.onDevice) return;
  for (const auto &[one, other] : kOpposites)
    if (name == one || name == other)
      varier.substitute(setting.role, 4, name, name == one ? other : one);
  if (llvm::is_contained({"__expf", "__logf", "__sinf", "__cosf", "__tanf", "__powf", "__tanhf"},
                         name))
    varier.substitute(Role::Precision, 1, name, name.drop_front(2), "exact");
  if (name == "tanhf" || name == "tanh" || name == "__tanhf") makeGeluExact(call, varier);
  if (name == "__shfl_down_sync") varier.substitute(Role::Exchange, 2, name, "__shfl_xor_sync");

  const Text first = syntax.textOf(call.getArg(0));
  if (first.empty() || !isReal(call.getType()) || !isReal(call.getArg(0)->getType())) return;
  if (call.getNumArgs() == 1) varier.substitute(Role::Value, 5, whole, "(" + first + ")");

  // A step moves out of the call, or into it.
  const Text rest = through(after(first), whole), head = through(whole, before(first));
  if (const BinaryOperator *inner = asOperator(call.getArg(0), {BO_Add, BO_Sub, BO_Mul, BO_Div})) {
    const std::string moved = (head + syntax.textOf(inner->getLHS()) + rest + " " +
                               inner->getOpcodeStr() + " " + syntax.textOf(inner->getRHS()))
                                  .str();
    const bool isOperand = isa_and_nonnull<BinaryOperator, UnaryOperator>(setting.parent) &&
                           !asOperator(setting.parent, {BO_Assign});
    varier.substitute(Role::Order, 2, whole, isOperand ? "(" + moved + ")" : moved);
  }
  const BinaryOperator *outer = asOperator(setting.parent, {BO_Add, BO_Sub, BO_Mul, BO_Div});
  if (outer && outer->getLHS()->IgnoreImpCasts() == &call) {
    const bool binds = !isa<BinaryOperator, ConditionalOperator>(call.getArg(0)->IgnoreImpCasts());
    varier.substitute(Role::Order, 2, syntax.textOf(outer),
                      head + (binds ? first.str() : "(" + first.str() + ")") + " " +
                          outer->getOpcodeStr() + " " + syntax.textOf(outer->getRHS()) + rest);
  }
}

/// What is computed or passed and never used was most likely meant to be.
void useTheUnused(const Expr &node, const Setting &setting, Varier &varier) {
  const Syntax &syntax = varier.syntax;
  const auto *subscript = dyn_cast<ArraySubscriptExpr>(&node);
  const BinaryOperator *store = asOperator(&node, {BO_Assign});
  if (!subscript && !(store && isa<ArraySubscriptExpr>(store->getLHS()))) return;
  const Expr *operand = subscript ? subscript->getRHS() : store->getRHS();
  const Text text = syntax.textOf(operand);
  if (text.empty() || !setting.function.onDevice) return;
  const std::string closed = isa<BinaryOperator, ConditionalOperator>(operand->IgnoreImpCasts())
                                 ? "(" + text.str() + ")"
                                 : text.str();
  for (const Variable *other : syntax.visibleAt(text)) {
    const QualType type = other->declaration->getType();
    if (other->isUsed) continue;
    if (subscript && isWhole(type) && varies(syntax, *other))
      varier.substitute(Role::Index, 2, text, other->name + " + " + text, "add " + other->name);
    if (!subscript && isReal(type))
      for (const char *sign : {" * ", " + ", " / "})
        varier.substitute(Role::Value, 2, text, closed + sign + other->name);
  }
}

}  // namespace

void varyExpression(const Expr &node, const Setting &setting, Varier &varier) {
  if (const auto *name = dyn_cast<DeclRefExpr>(&node)) varyName(*name, setting, varier);
  if (const auto *number = dyn_cast<IntegerLiteral>(&node)) varyNumber(*number, setting, varier);
  if (const auto *binary = dyn_cast<BinaryOperator>(&node)) varyOperator(*binary, setting, varier);
  if (const auto *call = dyn_cast<CallExpr>(&node)) varyCall(*call, setting, varier);
  if (const auto *unary = dyn_cast<UnaryOperator>(&node); unary && unary->getOpcode() == UO_Minus)
    varier.substitute(setting.role, 4, varier.syntax.textOf(unary),
                      varier.syntax.textOf(unary->getSubExpr()));
  if (!isa<ParenExpr>(node)) useTheUnused(node, setting, varier);
}

}  // namespace cutriage::repair
