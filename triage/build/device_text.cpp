#include "triage/build/device_text.h"

#include <algorithm>
#include <vector>

#include "analyzer/frontend/tokens.h"
#include "llvm/ADT/STLExtras.h"

namespace cutriage {
namespace {

using llvm::StringRef;
using Tokens = std::vector<StringRef>;

/// What stands in a namespace up to a `;`, or to the end of a pair of braces.
struct Declaration {
  Tokens head;
  Tokens body;        ///< From its `{`.
  Tokens directives;  ///< Those before it and inside it.

  bool hasAny(std::initializer_list<StringRef> words) const {
    return llvm::any_of(head, [&](StringRef token) { return llvm::is_contained(words, token); });
  }
  /// Or a macro that stands for one, as PYBIND11_MODULE does.
  bool isFunction() const {
    const auto open = llvm::find(head, "(");
    return open != head.end() && !hasAny({"struct", "union", "enum", "using", "typedef"}) &&
           (head.front() == "template" || std::find(head.begin(), open, "=") == open);
  }
  bool isForDevice() const { return hasAny({"__global__", "__device__", "__constant__"}); }
  bool runsOnlyOnDevice() const {
    return isFunction() && isForDevice() && !hasAny({"__host__", "constexpr"});
  }
  bool isVariable() const {
    return hasAny({"="}) && !hasAny({"const", "template", "using", "namespace"});
  }
  bool isOnlyForHost() const {
    return (isFunction() || isVariable()) && !isForDevice() && !hasAny({"constexpr"});
  }
};

std::vector<Declaration> declarationsOf(const std::string &source) {
  std::vector<Declaration> all(1);
  int braces = 0, parentheses = 0;
  const auto onToken = [&](const RawToken &token) {
    Declaration &last = all.back();
    const StringRef text = token.text;
    if (braces == 0 && text == "(") ++parentheses;
    if (braces == 0 && text == ")") --parentheses;
    const bool counts = parentheses == 0;
    if (counts && text == "{" && !last.hasAny({"namespace"})) ++braces;
    (braces == 0 ? last.head : last.body).push_back(text);
    if (counts && text == "}" && braces != 0) --braces;
    if (counts && braces == 0 && llvm::is_contained({";", "{", "}"}, text)) all.emplace_back();
  };
  lexRaw(source, onToken, [&](std::span<const RawToken> tokens) {
    for (const RawToken &token : tokens) all.back().directives.push_back(token.text);
  });
  return all;
}

Tokens hostCodeOf(const std::string &source) {
  Tokens tokens;
  for (const Declaration &declaration : declarationsOf(source)) {
    llvm::append_range(tokens, declaration.directives);
    llvm::append_range(tokens, declaration.head);
    if (!declaration.runsOnlyOnDevice()) llvm::append_range(tokens, declaration.body);
  }
  return tokens;
}

}  // namespace

bool haveSameHostCode(const std::string &first, const std::string &second) {
  return hostCodeOf(first) == hostCodeOf(second);
}

std::string withoutHostCode(const std::string &source) {
  std::string kept = source;
  for (const Declaration &declaration : declarationsOf(source)) {
    if (!declaration.isOnlyForHost()) continue;
    for (const StringRef token : llvm::concat<const StringRef>(declaration.head, declaration.body))
      for (const char &letter : token)
        if (letter != '\n') kept[&letter - source.data()] = ' ';
  }
  return kept;
}

}  // namespace cutriage
