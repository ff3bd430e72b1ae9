// Other sizes of grids, blocks, tiles, shared memory and results.
#include "analyzer/repair/varier.h"

namespace cutriage::repair {
namespace {

using namespace clang;

constexpr uint64_t kMostThreads = 1024;

struct Size {
  Text name;  ///< Empty for a bare number.
  Text number;
  uint64_t value = 0;
};

/// Macros and variables that stand for a number, and the numbers in a dim3.
std::vector<Size> sizesOf(const Syntax &syntax) {
  std::vector<Size> sizes;
  const auto add = [&](Text name, Text number) {
    if (uint64_t value = 0; !number.getAsInteger(10, value) && value > 1)
      sizes.push_back({name, number, value});
  };
  for (size_t i = 0; i < syntax.tokens.size(); ++i) {
    if (syntax.token(i) == "define" && !covers(syntax.lineOf(syntax.token(i)), syntax.token(i + 3)))
      add(syntax.token(i + 1), syntax.token(i + 2));
    const size_t open = syntax.token(i) == "<<<" ? i : i + (syntax.token(i + 1) == "(" ? 1 : 2);
    if (syntax.token(i) == "dim3" || syntax.token(i) == "<<<")
      for (const Text argument : syntax.argumentsAt(open)) add({}, argument);
  }
  for (const Variable &variable : syntax.variables)
    if (!variable.changes && isWhole(variable.declaration->getType()))
      add(variable.name, variable.value);
  return sizes;
}

/// What takes its place then needs no parentheses.
bool standsAlone(const Setting &setting) {
  return !isa_and_nonnull<BinaryOperator, UnaryOperator>(setting.parent) ||
         asOperator(setting.parent, {BO_Assign});
}

void varySharedSize(const CallExpr &configuration, Varier &varier) {
  const auto isGiven = [&](unsigned i) {
    return i < configuration.getNumArgs() && !isa<CXXDefaultArgExpr>(configuration.getArg(i));
  };
  if (!isGiven(1)) return;
  const Syntax &syntax = varier.syntax;
  const Text threads = syntax.textOf(configuration.getArg(1));
  const Text bytes = isGiven(2) ? syntax.textOf(configuration.getArg(2)) : Text();
  const char *forEach = "give each thread a value of shared memory";
  if (!isGiven(2))
    return varier.add(Role::SharedSize, 0, forEach,
                      {syntax.replace(after(threads), ", " + threads + " * sizeof(float)")});
  if (bytes != "0")
    varier.add(Role::SharedSize, 0, "give the size in bytes",
               {syntax.replace(bytes, "(" + bytes + ") * sizeof(float)")});
  varier.add(Role::SharedSize, 1, forEach, {syntax.replace(bytes, threads + " * sizeof(float)")});
}

void varyDimensions(const CXXConstructExpr &dimensions, Varier &varier) {
  const Syntax &syntax = varier.syntax;
  std::vector<Text> sides;
  for (const Expr *argument : dimensions.arguments())
    if (const Text side = syntax.textOf(argument); !side.empty()) sides.push_back(side);
  if (sides.size() < 2) return;
  if (sides[0] != sides[1])
    varier.add(Role::Launch, 2, "swap the sizes along x and y",
               {syntax.replace(sides[0], sides[1]), syntax.replace(sides[1], sides[0])});
  for (const auto &[axis, side] : llvm::enumerate(sides)) {
    const bool isRead = syntax.source.contains(std::string("blockIdx.") + "xyz"[axis]);
    if (side != "1" || !isRead) continue;
    for (const Variable *size : syntax.visibleAt(side))
      if (isWhole(size->declaration->getType()) && size->value.contains("size("))
        varier.substitute(Role::Launch,
                          size->value.contains("(" + std::to_string(axis) + ")") ? 1 : 3, side,
                          size->name);
  }
}

void varyHostCall(const CallExpr &call, const Setting &setting, Varier &varier) {
  const Syntax &syntax = varier.syntax;
  const Text name = calleeOf(syntax, call);
  if (name == "empty" || name == "empty_like")
    varier.add(Role::Start, 0, "start from zeros", {syntax.replace(name.take_front(5), "zeros")});
  if (llvm::is_contained({"empty", "zeros", "ones", "full"}, name)) {
    const size_t open = syntax.indexOf(name) + 2;
    const std::vector<Text> sizes = syntax.argumentsAt(open);
    for (size_t i = 0; i < sizes.size(); ++i) {
      const Text withComma = i > 0              ? through(after(sizes[i - 1]), sizes[i])
                             : sizes.size() > 1 ? through(sizes[0], before(sizes[1]))
                                                : sizes[0];
      if (sizes[i] == "1")
        varier.add(Role::Shape, 0, "leave out the axis of size 1", {syntax.replace(withComma, "")});
      varier.add(Role::Shape, 2, "add an axis of size 1", {syntax.replace(after(sizes[i]), ", 1")});
      if (i > 0)
        varier.add(
            Role::Shape, 2, "swap two axes",
            {syntax.replace(sizes[i - 1], sizes[i]), syntax.replace(sizes[i], sizes[i - 1])});
    }
  }
  if (name == "min" && call.getNumArgs() == 2 && standsAlone(setting))
    for (const Expr *operand : call.arguments())
      if (const Text text = syntax.textOf(operand); syntax.mentions(text, "/"))
        varier.add(Role::Launch, 1, "do not cap the grid",
                   {syntax.replace(syntax.textOf(&call), text)});
}

}  // namespace

void varyLaunch(const Expr &node, const Setting &setting, Varier &varier) {
  const Syntax &syntax = varier.syntax;
  if (const auto *launch = dyn_cast<CUDAKernelCallExpr>(&node))
    varySharedSize(*launch->getConfig(), varier);
  else if (const auto *call = dyn_cast<CallExpr>(&node))
    varyHostCall(*call, setting, varier);
  if (const auto *made = dyn_cast<CXXConstructExpr>(&node);
      made && made->getConstructor()->getParent()->getName() == "dim3")
    varyDimensions(*made, varier);

  const auto *quotient = dyn_cast<BinaryOperator>(&node);
  if (!quotient || quotient->getOpcode() != BO_Div || !isWhole(node.getType())) return;
  const Text whole = syntax.textOf(&node), divisor = syntax.textOf(quotient->getRHS());
  const Text dividend = syntax.textOf(quotient->getLHS());
  if (dividend.empty() || divisor.empty()) return;
  if (!asOperator(quotient->getLHS(), {BO_Add, BO_Sub})) {
    if (standsAlone(setting))
      varier.add(Role::Launch, 0, "round the quotient up",
                 {syntax.replace(dividend, "(" + dividend + " + " + divisor + " - 1)")});
    return;
  }
  // It is rounded up, so its divisor stands in it twice.
  const Expr *first = quotient->getLHS();
  while (const BinaryOperator *sum = asOperator(first, {BO_Add, BO_Sub})) first = sum->getLHS();
  const Text count = syntax.textOf(first);
  if (count.empty()) return;
  varier.substitute(Role::Launch, 3, whole, count);
  for (const Size &size : sizesOf(syntax))
    if (!size.name.empty() && size.name != divisor &&
        (syntax.lookUp(size.name, whole) || !syntax.lookUp(size.name, size.name)))
      varier.substitute(Role::Launch, 3, whole,
                        "(" + count + " + " + size.name + " - 1) / " + size.name);
}

void varySizes(Varier &varier) {
  const std::vector<Size> sizes = sizesOf(varier.syntax);
  for (const Size &size : sizes) {
    const auto offer = [&](int doubt, uint64_t value, const llvm::Twine &why) {
      if (value == size.value) return;
      const Text what = size.name.empty() ? size.number : size.name;
      varier.add(Role::Launch, doubt, "change `" + what + "` to " + llvm::Twine(value) + why,
                 {varier.syntax.replace(size.number, llvm::Twine(value))});
    };
    if (size.value > kMostThreads && size.value <= 4 * kMostThreads)
      varier.add(Role::Launch, 0, "use 1024 threads", {varier.syntax.replace(size.number, "1024")});
    for (const Size &other : sizes) {
      if (other.name.empty()) continue;
      const bool isNear = other.value <= 4 * size.value && size.value <= 4 * other.value;
      offer(isNear ? 1 : 3, other.value, ", as `" + other.name + "` is");
      if (const uint64_t area = other.value * other.value;
          other.value < size.value && area <= kMostThreads && area >= size.value / 4)
        offer(1, area, ", the square of `" + other.name + "`");
    }
    offer(3, size.value / 2, "");
    offer(3, size.value * 2, "");
  }
}

}  // namespace cutriage::repair
