// Another stride, another order of the axes, or another built-in index.
#include "analyzer/repair/varier.h"

namespace cutriage::repair {
namespace {

using namespace clang;

void addOnce(std::vector<Text> &texts, Text text) {
  if (!llvm::is_contained(texts, text)) texts.push_back(text);
}

/// What the function's guards, loops and remainders keep the index below.
std::vector<Text> extentsOf(const Syntax &syntax, Text index, const Function &function) {
  std::vector<Text> extents;
  const auto isWholeOperand = [&](size_t i) {
    return isName(syntax.token(i)) &&
           llvm::is_contained({")", ";", "&&", "||", "?", ","}, syntax.token(i + 1));
  };
  for (size_t i = syntax.indexOf(function.body); covers(function.body, syntax.token(i)); ++i)
    if (syntax.token(i) == index && llvm::is_contained({"<", ">="}, syntax.token(i + 1)) &&
        llvm::is_contained({"(", ";", "&&", "||"}, syntax.token(i - 1)) && isWholeOperand(i + 2))
      addOnce(extents, syntax.token(i + 2));
  if (const Variable *variable = syntax.lookUp(index, index); variable && !variable->value.empty())
    if (const size_t last = syntax.indexOf(after(variable->value)) - 1;
        syntax.token(last - 1) == "%" && isWholeOperand(last))
      addOnce(extents, syntax.token(last));
  return extents;
}

/// Those of its parts, and the strides of the rows along which other indexes run with them.
std::vector<Text> likelyExtentsOf(const Syntax &syntax, Text index, const Function &function) {
  std::vector<Text> extents;
  for (const Text word : syntax.tokensOf(index)) {
    if (!isName(word)) continue;
    for (size_t i = syntax.indexOf(function.body); covers(function.body, syntax.token(i)); ++i)
      if (syntax.token(i) == word && syntax.token(i - 1) == "+" && syntax.token(i - 3) == "*" &&
          syntax.token(i + 1) != "*" && isName(syntax.token(i - 2)))
        addOnce(extents, syntax.token(i - 2));
    for (const Text extent : extentsOf(syntax, word, function)) addOnce(extents, extent);
  }
  return extents;
}

/// `outer * stride + inner`, where both terms may have further factors in common.
void varyAxes(const Expr *high, const Expr *low, const Setting &setting, Varier &varier) {
  const Syntax &syntax = varier.syntax;
  std::vector<const Expr *> highs = operandsOf(high, BO_Mul), lows;
  for (const Expr *factor : operandsOf(low, BO_Mul)) {
    const auto same = llvm::find_if(
        highs, [&](const Expr *other) { return syntax.textOf(other) == syntax.textOf(factor); });
    if (same == highs.end())
      lows.push_back(factor);
    else
      highs.erase(same);
  }
  if (highs.size() != 2 || lows.size() != 1 || isa<BinaryOperator>(lows[0])) return;
  const Text inner = syntax.textOf(lows[0]);
  Text outer = syntax.textOf(highs[0]), stride = syntax.textOf(highs[1]);
  if (inner.empty() || outer.empty() || stride.empty()) return;
  const std::vector<Text> extents = extentsOf(syntax, inner, setting.function);
  if (llvm::is_contained(extents, outer)) std::swap(outer, stride);
  const std::string slip = (setting.function.name + " " + setting.array + " " + stride).str();

  if (!llvm::is_contained(extents, stride))
    for (const Text extent : extents)
      varier.substitute(Role::Index, setting.array.empty() ? 2 : 1, stride, extent,
                        slip + " " + extent);

  if (outer.contains('*') || outer.contains("Idx.")) return;
  std::vector<Text> others = extentsOf(syntax, outer, setting.function);
  const size_t sure = others.size();
  for (const Text extent : likelyExtentsOf(syntax, outer, setting.function))
    addOnce(others, extent);
  const size_t likely = others.size();
  if (others.empty())
    for (const Variable *size : syntax.visibleAt(outer))
      if (isa<ParmVarDecl>(size->declaration) && isWhole(size->declaration->getType()))
        others.push_back(size->name);
  for (const auto &[place, extent] : llvm::enumerate(others)) {
    const bool isFirstChoice = place < std::max<size_t>(sure, 1) && place < likely;
    const bool isLayout = llvm::is_contained(extents, stride) || stride.equals_insensitive(inner);
    varier.add(Role::Index,
               (isFirstChoice || extent.equals_insensitive(outer) ? 1 : 3) + (isLayout ? 0 : 2),
               "swap the axes of `" + outer + "` and `" + inner + "`",
               {syntax.replace(outer, inner), syntax.replace(stride, extent),
                syntax.replace(inner, outer)},
               slip + " swapped " + extent);
  }
}

}  // namespace

void varyLayout(const Expr &node, const Setting &setting, Varier &varier) {
  const Syntax &syntax = varier.syntax;
  if (const auto *sum = dyn_cast<BinaryOperator>(&node);
      sum && sum->getOpcode() == BO_Add && setting.role == Role::Index)
    varyAxes(operandsOf(sum->getLHS(), BO_Add).back(), sum->getRHS(), setting, varier);

  const auto *cell = dyn_cast<ArraySubscriptExpr>(&node);
  const auto *row = cell ? dyn_cast<ArraySubscriptExpr>(cell->getLHS()->IgnoreImpCasts()) : nullptr;
  if (!row) return;
  const Text first = syntax.textOf(row->getRHS()), second = syntax.textOf(cell->getRHS());
  if (!first.empty() && !second.empty() && first != second)
    varier.add(Role::Index, 2, "swap the indexes `" + first + "` and `" + second + "`",
               {syntax.replace(first, second), syntax.replace(second, first)});
}

void varyBuiltins(const Passage &passage, Varier &varier) {
  const Syntax &syntax = varier.syntax;
  std::vector<size_t> uses;
  for (size_t i = syntax.indexOf(passage.text); covers(passage.text, syntax.token(i)); ++i)
    if (llvm::is_contained({"threadIdx", "blockIdx", "blockDim", "gridDim"}, syntax.token(i)) &&
        syntax.token(i + 1) == ".")
      uses.push_back(i);
  if (uses.empty()) return;
  const Role role = isa<IfStmt, ForStmt, WhileStmt>(passage.node) ? Role::Bound : Role::Index;
  const auto axisOf = [&](size_t use) { return syntax.token(use + 2); };
  const auto countOn = [&](llvm::StringRef axis) {
    return static_cast<size_t>(
        llvm::count_if(uses, [&](size_t use) { return axisOf(use) == axis; }));
  };
  const auto hasTwin = [&](const Variable &one) {
    return covers(passage.text, one.name) && !one.value.empty() &&
           llvm::any_of(syntax.variables, [&](const Variable &other) {
             return other.name != one.name && other.value == one.value &&
                    covers(passage.function->body, other.name);
           });
  };
  const bool repeats = llvm::any_of(syntax.variables, hasTwin);

  for (const llvm::StringRef axis : {"x", "y", "z"}) {
    const int rarity = axis == "z" && !passage.function->body.contains(".z") ? 2 : 0;
    if (countOn(axisOf(uses[0])) == uses.size() && countOn(axis) == 0) {
      Edits edits;
      for (const size_t use : uses) edits.push_back(syntax.replace(axisOf(use), axis));
      varier.add(role, (repeats ? 0 : 4) + rarity,
                 "go along " + axis + " in place of " + axisOf(uses[0]), edits);
      continue;
    }
    for (const size_t use : uses) {
      const bool isOddOne = uses.size() > 1 && countOn(axis) + 1 == uses.size();
      varier.substitute(role, (isOddOne ? 2 - static_cast<int>(uses.size() > 2) : 4) + rarity,
                        through(syntax.token(use), axisOf(use)), syntax.token(use) + "." + axis);
    }
  }
  for (const size_t use : uses) {
    const Text name = syntax.token(use);
    const llvm::StringRef other = name == "threadIdx"  ? "blockIdx"
                                  : name == "blockIdx" ? "threadIdx"
                                  : name == "blockDim" ? "gridDim"
                                                       : "blockDim";
    const bool spacesBlocks = name == "gridDim" && syntax.token(use - 4) == "blockIdx";
    varier.substitute(role, spacesBlocks ? 1 : 4, name, other);
    // The step of a loop over the whole grid.
    if (name.ends_with("Dim") && !syntax.mentions(passage.text, other) &&
        (syntax.token(use - 1) == "+=" || syntax.token(use - 1) == "="))
      varier.substitute(role, 3, through(name, axisOf(use)),
                        "blockDim." + axisOf(use) + " * gridDim." + axisOf(use));
  }
}

}  // namespace cutriage::repair
