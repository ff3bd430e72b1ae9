#include "triage/compile/members.h"

namespace cutriage {
namespace {

constexpr llvm::StringLiteral kMarker = "cutriage_k";
constexpr llvm::StringLiteral kSeam = "cutriage_seam";

/// Takes "12_" from the front of the text.
std::optional<size_t> consumeNumber(llvm::StringRef &text) {
  llvm::StringRef rest = text;
  size_t member = 0;
  if (rest.consumeInteger(10, member) || !rest.consume_front("_")) return std::nullopt;
  text = rest;
  return member;
}

}  // namespace

std::string memberNamespace(size_t member) { return kMarker.str() + std::to_string(member) + "_"; }
std::string memberFile(size_t member) { return memberNamespace(member) + ".cu"; }
std::string memberModule(size_t member) { return memberNamespace(member) + "module"; }

std::string seamFile(size_t member) { return kSeam.str() + std::to_string(member) + "_"; }

std::optional<size_t> memberOfSeam(llvm::StringRef file) {
  return file.consume_front(kSeam) ? consumeNumber(file) : std::nullopt;
}

std::optional<size_t> memberNamedIn(llvm::StringRef text) {
  while (!text.empty()) {
    text = text.split(kMarker).second;
    if (const auto member = consumeNumber(text)) return member;
  }
  return std::nullopt;
}

std::string withoutMemberNames(llvm::StringRef message) {
  std::string plain;
  while (message.contains(kMarker)) {
    auto [before, rest] = message.split(kMarker);
    plain += before;
    if (!consumeNumber(rest))
      plain += kMarker;
    else if (!rest.consume_front("::") && !rest.starts_with("module"))
      plain += "kernel";
    message = rest;
  }
  return plain + message.str();
}

}  // namespace cutriage
