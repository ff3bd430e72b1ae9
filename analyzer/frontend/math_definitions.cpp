#include "analyzer/frontend/math_definitions.h"

#include <utility>

#include "analyzer/frontend/tokens.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Regex.h"

namespace cutriage {
namespace {

/// 0 for any other name. These were tried with nvcc 13.0, for float and double.
size_t parametersOfMathFunction(llvm::StringRef name) {
  static const llvm::Regex kUnary(
      "^(fabs|exp(2|m1)?|log(2|10|1p)?|sqrt|cbrt|a?(sin|cos|tan)|(sin|cos|tan)h|erfc?|floor|ceil|"
      "round|trunc|rint)$");
  if (kUnary.match(name)) return 1;
  if (llvm::is_contained({"fmax", "fmin", "pow", "atan2", "fmod", "copysign", "hypot"}, name))
    return 2;
  return name == "fma" ? 3 : 0;
}

/// The name, where the words before a body are those of the library's function and no overload's.
llvm::StringRef definedMathName(llvm::ArrayRef<llvm::StringRef> head) {
  const size_t open = llvm::find(head, "(") - head.begin();
  if (open < 2 || open == head.size() || !llvm::is_contained(head, "__device__") ||
      llvm::is_contained(head, "static") || llvm::is_contained(head, "template"))
    return "";
  const llvm::StringRef type =
      llvm::is_contained(head.take_front(open), "float") ? "float" : "double";
  llvm::StringRef stem = head[open - 1];
  if (type == "float" && !stem.consume_back("f")) return "";
  const size_t count = parametersOfMathFunction(stem);
  const bool fits = count != 0 && std::cmp_equal(llvm::count(head, type), count + 1) &&
                    std::cmp_equal(llvm::count(head, ","), count - 1) &&
                    !llvm::is_contained(head, "*") && !llvm::is_contained(head, "&");
  return fits ? head[open - 1] : "";
}

}  // namespace

void renameMathDefinitions(const std::string &source, std::string &adapted) {
  for (const RawDeclaration &one : declarationsOf(source))
    if (const llvm::StringRef name = definedMathName(one.head);
        !name.empty() && one.isGlobal && !one.body.empty())
      adapted[name.data() - source.data()] = llvm::toUpper(name.front());
}

}  // namespace cutriage
