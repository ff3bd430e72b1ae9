#include "analyzer/repair/varier.h"

#include "llvm/ADT/StringExtras.h"

namespace cutriage {
namespace repair {

using namespace clang;

namespace {

constexpr int kMostDoubt = 5;
constexpr size_t kMostVariations = 2000;

std::string inTicks(llvm::StringRef code) {
  llvm::SmallVector<llvm::StringRef> words;
  llvm::SplitString(code, words);
  return "`" + llvm::join(words, " ") + "`";
}

void walkExpression(const Stmt *node, Setting setting, Varier &varier) {
  if (!node || isa<LambdaExpr, PseudoObjectExpr, CXXDefaultArgExpr>(node)) return;
  const auto *expression = dyn_cast<Expr>(node);
  if (expression && expression == expression->IgnoreImplicit()) {
    if (isReal(expression->getType()) && !isa<DeclRefExpr>(node) && !expression->isTypeDependent())
      setting.role = Role::Value;
    if (!varier.syntax.textOf(node).empty()) {
      varyExpression(*expression, setting, varier);
      if (setting.function.onDevice)
        varyLayout(*expression, setting, varier);
      else
        varyLaunch(*expression, setting, varier);
    }
    setting.parent = node;
  }
  const auto *subscript = dyn_cast<ArraySubscriptExpr>(node);
  for (const Stmt *child : node->children()) {
    Setting inner = setting;
    if (subscript && child == subscript->getRHS()) {
      inner.role = Role::Index;
      inner.array = varier.syntax.textOf(subscript->getLHS());
    }
    walkExpression(child, inner, varier);
  }
}

void walkPassage(const Passage &passage, Varier &varier) {
  const Function &function = *passage.function;
  const Role ofIntegers = function.onDevice ? Role::Index : Role::Launch;
  const bool isHead = isa<IfStmt, ForStmt, WhileStmt>(passage.node);
  if (isHead || isa<DeclStmt, ReturnStmt>(passage.node)) {
    for (const Stmt *child : passage.node->children()) {
      if (!covers(passage.text, varier.syntax.textOf(child))) continue;
      const auto *value = dyn_cast<Expr>(child);
      const Role role = isHead                              ? Role::Bound
                        : value && isReal(value->getType()) ? Role::Value
                                                            : ofIntegers;
      walkExpression(child, {function, passage.node, role}, varier);
    }
  } else if (const auto *value = dyn_cast<Expr>(passage.node)) {
    walkExpression(value, {function, nullptr, isReal(value->getType()) ? Role::Value : ofIntegers},
                   varier);
  }
  if (!function.onDevice) return;
  varyBuiltins(passage, varier);
  varyStatement(passage, varier);
}

}  // namespace

void Varier::add(Role role, int doubt, const llvm::Twine &message, Edits edits,
                 const llvm::Twine &slip) {
  if (doubt > kMostDoubt || edits.empty() ||
      llvm::any_of(edits, [](const Edit &edit) { return edit.range.begin.line == 0; }))
    return;
  Text place = syntax.at(edits.front().range.begin);
  if (!syntax.passageAt(place)) place = syntax.token(syntax.indexOf(place));
  if (place == "#") place = syntax.token(syntax.indexOf(after(syntax.lineOf(place))));
  const Passage *passage = syntax.passageAt(place);
  if (const std::string key = slip.str(); !key.empty()) slips_[key].push_back(found_.size());
  found_.push_back({role,
                    {message.str(), std::move(edits)},
                    static_cast<unsigned>(std::max(doubt, 0)),
                    passage ? distances_[passage - syntax.passages.data()] : kFarthest});
}

void Varier::substitute(Role role, int doubt, Text old, const llvm::Twine &text,
                        const llvm::Twine &slip) {
  if (old.empty() || old == text.str()) return;
  add(role, doubt, "use " + inTicks(text.str()) + " in place of " + inTicks(old),
      {syntax.replace(old, text)}, slip);
}

std::vector<Variation> Varier::finish() && {
  const auto rank = [](const Variation &one) { return one.distance + 2 * one.doubt; };
  std::vector<Variation> all;
  for (auto &[slip, places] : slips_) {
    if (places.size() < 2) continue;
    std::ranges::stable_sort(places, {}, [&](size_t place) { return rank(found_[place]); });
    Variation joined = found_[places.front()];
    for (const size_t place : llvm::drop_begin(places))
      llvm::append_range(joined.fix.edits, found_[place].fix.edits);
    joined.fix.message += " throughout";
    all.push_back(std::move(joined));
  }
  llvm::append_range(all, std::move(found_));
  std::ranges::stable_sort(all, {}, rank);
  all.resize(std::min(all.size(), kMostVariations));
  return all;
}

const BinaryOperator *asOperator(const Stmt *node,
                                 std::initializer_list<BinaryOperatorKind> kinds) {
  const auto *expression = dyn_cast_or_null<Expr>(node);
  const auto *binary =
      expression ? dyn_cast<BinaryOperator>(expression->IgnoreParenImpCasts()) : nullptr;
  return binary && llvm::is_contained(kinds, binary->getOpcode()) ? binary : nullptr;
}

std::vector<const Expr *> operandsOf(const Expr *node, BinaryOperatorKind kind) {
  const BinaryOperator *binary = asOperator(node, {kind});
  if (!binary) return {node->IgnoreImpCasts()};
  std::vector<const Expr *> operands = operandsOf(binary->getLHS(), kind);
  llvm::append_range(operands, operandsOf(binary->getRHS(), kind));
  return operands;
}

bool isReal(QualType type) {
  if (type->isFloatingType()) return true;
  if (type->isDependentType()) return !type->isPointerType() && !type->isArrayType();
  const CXXRecordDecl *record = type->getAsCXXRecordDecl();
  return record && record->getIdentifier() &&
         llvm::is_contained({"Half", "BFloat16", "__half", "__nv_bfloat16"}, record->getName());
}

bool isWhole(QualType type) { return type->isIntegerType() && !type->isBooleanType(); }

Text calleeOf(const Syntax &syntax, const CallExpr &call) {
  const Expr *callee = call.getCallee()->IgnoreImpCasts();
  if (isa<CXXOperatorCallExpr>(call)) return {};
  if (const auto *name = dyn_cast<DeclRefExpr>(callee)) return syntax.textOf(name->getLocation());
  const auto *lookup = dyn_cast<UnresolvedLookupExpr>(callee);
  return lookup ? syntax.textOf(lookup->getNameLoc()) : Text();
}

}  // namespace repair

std::vector<Variation> findVariations(const Program &program, const std::string &source,
                                      const std::vector<Lead> &leads) {
  const repair::Syntax syntax(program, source);
  repair::Varier varier(syntax, leads);
  for (const repair::Passage &passage : syntax.passages)
    if (passage.function) repair::walkPassage(passage, varier);
  for (const repair::Variable &variable : syntax.variables) repair::varyVariable(variable, varier);
  repair::varySizes(varier);
  return std::move(varier).finish();
}

}  // namespace cutriage
