#include "triage/build/device_text.h"

#include <algorithm>
#include <vector>

#include "analyzer/frontend/tokens.h"
#include "llvm/ADT/STLExtras.h"

namespace cutriage {
namespace {

using llvm::StringRef;
using Tokens = std::vector<StringRef>;

/// Or a macro that stands for one, as PYBIND11_MODULE does.
bool isFunction(const RawDeclaration &one) {
  const auto open = llvm::find(one.head, "(");
  return open != one.head.end() && !one.hasAny({"struct", "union", "enum", "using", "typedef"}) &&
         (one.head.front() == "template" || std::find(one.head.begin(), open, "=") == open);
}

bool isForDevice(const RawDeclaration &one) {
  return one.hasAny({"__global__", "__device__", "__constant__"});
}

bool isOnlyForHost(const RawDeclaration &one) {
  const bool isVariable =
      one.hasAny({"="}) && !one.hasAny({"const", "template", "using", "namespace"});
  return (isFunction(one) || isVariable) && !isForDevice(one) && !one.hasAny({"constexpr"});
}

Tokens hostCodeOf(const std::string &source) {
  Tokens tokens;
  for (const RawDeclaration &one : declarationsOf(source)) {
    llvm::append_range(tokens, one.directives);
    llvm::append_range(tokens, one.head);
    if (!isFunction(one) || !isForDevice(one) || one.hasAny({"__host__", "constexpr"}))
      llvm::append_range(tokens, one.body);
  }
  return tokens;
}

}  // namespace

bool haveSameHostCode(const std::string &first, const std::string &second) {
  return hostCodeOf(first) == hostCodeOf(second);
}

std::string withoutHostCode(const std::string &source) {
  std::string kept = source;
  for (const RawDeclaration &one : declarationsOf(source)) {
    if (!isOnlyForHost(one)) continue;
    for (const StringRef token : llvm::concat<const StringRef>(one.head, one.body))
      for (const char &letter : token)
        if (letter != '\n') kept[&letter - source.data()] = ' ';
  }
  return kept;
}

}  // namespace cutriage
