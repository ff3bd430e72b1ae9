#include "rules/device/token_fixes.h"

#include "llvm/ADT/SmallVector.h"
#include "llvm/Support/Regex.h"
#include "rules/source_text.h"

namespace cutriage::device_rules {
namespace {

using llvm::StringRef;

/// A line, cut in two at a place.
struct Cut {
  unsigned line;
  StringRef before, after;

  SourcePos posOf(const char *at) const {
    return {line, static_cast<unsigned>(at - before.begin() + 1)};
  }
  SourceRange rangeOf(StringRef part) const { return {posOf(part.begin()), posOf(part.end())}; }
};

Cut cutAt(const Facts &facts, SourcePos pos) {
  const StringRef line = lineAt(facts, pos.line);
  return {pos.line, line.take_front(pos.column - 1), line.substr(pos.column - 1)};
}

}  // namespace

std::optional<Fix> allocateZeros(const Facts &facts, SourcePos allocation) {
  const Cut cut = cutAt(facts, allocation);
  llvm::SmallVector<StringRef> parts;
  if (!llvm::Regex(R"(^[a-z:]*(empty)(_like)? *\()").match(cut.after, &parts)) return std::nullopt;
  return Fix{"start from zeros", {{cut.rangeOf(parts[1]), "zeros"}}};
}

std::optional<Fix> addAtomically(const Facts &facts, const Hazard &race) {
  // Not every wider or narrower type has an atomicAdd.
  if (race.event.pos != race.other->pos || race.element.bytes != 4) return std::nullopt;
  const Cut cut = cutAt(facts, race.event.pos);
  llvm::SmallVector<StringRef> left, right;
  if (!llvm::Regex(R"((^|[ )])(\*?[A-Za-z_][A-Za-z_0-9]*(\[[^;]*\])?) *$)")
           .match(cut.before, &left) ||
      !llvm::Regex(R"(^\+= *([^;]+);)").match(cut.after, &right)) {
    return std::nullopt;
  }
  const StringRef target = left[2];
  if (target.count('[') != target.count(']') || target.contains(')')) return std::nullopt;
  // atomicAdd gives the old value, and += the new one.
  const StringRef lead = cut.before.take_front(target.begin() - cut.before.begin()).rtrim();
  if (!lead.empty() && !StringRef(";{})").contains(lead.back()) && !lead.ends_with("else"))
    return std::nullopt;
  const std::string address =
      target.starts_with("*") ? target.drop_front().str() : "&" + target.str();
  return Fix{"add atomically",
             {{{cut.posOf(target.begin()), cut.posOf(right[1].end())},
               "atomicAdd(" + address + ", " + right[1].str() + ")"}}};
}

std::optional<Fix> widenProduct(const Facts &facts, SourcePos product) {
  const Cut cut = cutAt(facts, product);
  if (!cut.after.starts_with("*") || cut.before.count('[') <= cut.before.count(']')) {
    return std::nullopt;
  }
  return Fix{"multiply in 64 bits", {{cut.rangeOf(cut.after.take_front()), "* 1LL *"}}};
}

}  // namespace cutriage::device_rules
