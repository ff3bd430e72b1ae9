#include "triage/build/members.h"

#include "support/files.h"

namespace cutriage {
namespace {

constexpr llvm::StringLiteral kMarker = "cutriage_k";
constexpr llvm::StringLiteral kSeam = "cutriage_seam";
constexpr llvm::StringLiteral kModule = "module";
constexpr size_t kHashDigits = 16;

std::string prefixOf(size_t member) { return kMarker.str() + std::to_string(member) + "_"; }

/// Takes "12_" from the front of the text.
std::optional<size_t> consumeNumber(llvm::StringRef &text) {
  llvm::StringRef rest = text;
  size_t member = 0;
  if (rest.consumeInteger(10, member) || !rest.consume_front("_")) return std::nullopt;
  text = rest;
  return member;
}

}  // namespace

std::string memberFile(size_t member) { return prefixOf(member) + ".cu"; }

std::string memberNamespace(size_t member, const std::string &source) {
  return prefixOf(member) + sha256(source).substr(0, kHashDigits);
}

std::string memberModule(size_t member, const std::string &source) {
  return memberNamespace(member, source) + kModule.str();
}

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
    if (!consumeNumber(rest)) {
      plain += kMarker;
    } else if (rest.starts_with(".cu")) {
      plain += "kernel";
    } else {
      rest = rest.substr(kHashDigits);
      rest.consume_front("::");
    }
    message = rest;
  }
  return plain + message.str();
}

}  // namespace cutriage
