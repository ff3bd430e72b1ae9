#include "triage/build/diagnostics.h"

#include <algorithm>

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Demangle/Demangle.h"
#include "llvm/Support/Regex.h"
#include "support/files.h"
#include "support/text.h"
#include "triage/build/members.h"

namespace cutriage {
namespace {

using llvm::StringRef;
using Groups = llvm::SmallVector<StringRef, 8>;

constexpr size_t kLongestMessage = 600;
/// Kept for each kernel, of errors and of the rest.
constexpr ptrdiff_t kMostDiagnostics = 10;

unsigned number(StringRef digits) {
  unsigned value = 0;
  return digits.getAsInteger(10, value) ? 0 : value;
}

/// ptxas quotes mangled names, and cicc leaves them bare.
std::string demangled(StringRef message) {
  std::string plain;
  while (!message.empty()) {
    const StringRef word = message.take_front(message.find_first_of("' "));
    plain += word.starts_with("_Z") ? llvm::demangle(word) : word.str();
    plain += message.substr(word.size(), 1);
    message = message.substr(word.size() + 1);
  }
  return plain;
}

OwnedDiagnostic make(StringRef file, SourcePos pos, StringRef severity, StringRef message) {
  OwnedDiagnostic made{.member = memberNamedIn(file)};
  made.diagnostic = {.severity = severity.contains_insensitive("warning") ? "warning" : "error",
                     .file = made.member ? "" : file.str(),
                     .pos = pos,
                     .message = demangled(message.trim())};
  return made;
}

/// The line that opens a diagnostic, in any of the tools' forms.
std::optional<OwnedDiagnostic> readHead(StringRef line) {
  static const llvm::Regex frontEnd(
      R"(^([^ ].*)\(([0-9]+)\): (catastrophic error|error|warning)( #[0-9]+(-D)?)?: (.*))");
  static const llvm::Regex atEnd(R"(^At end of source: (error|warning)[^:]*: (.*))");
  static const llvm::Regex backEnd(R"(^(error|warning): ([^ ].*)\(([0-9]+)\): [A-Za-z]+: (.*))");
  static const llvm::Regex host(
      R"(^([^ :][^:]*):([0-9]+):(([0-9]+):)? (fatal error|error|warning): (.*))");
  static const llvm::Regex ptxas(R"(^ptxas (.*; )?(error|fatal|warning) +: (.*))");
  static const llvm::Regex placeless(R"(^([^ ].*\([0-9]+\): )?(Error|error): (.*))");
  Groups at;
  if (frontEnd.match(line, &at)) return make(at[1], {number(at[2])}, at[3], at[6]);
  if (atEnd.match(line, &at)) return make("", {}, at[1], at[2].str() + " at the end of the source");
  if (backEnd.match(line, &at)) return make(at[2], {number(at[3])}, at[1], at[4]);
  if (host.match(line, &at)) return make(at[1], {number(at[2]), number(at[4])}, at[5], at[6]);
  if (ptxas.match(line, &at)) {
    if (at[3].starts_with("Ptx assembly aborted")) return std::nullopt;
    return make("", {}, at[2], at[3]);
  }
  if (placeless.match(line, &at)) {
    const auto [file, rest] = at[1].rsplit('(');
    OwnedDiagnostic made = make(file, {number(rest.split(')').first)}, at[2], at[3]);
    if (!made.member) made.member = memberNamedIn(at[3]);
    return made;
  }
  return std::nullopt;
}

struct Origin {
  size_t member;
  unsigned line;
};

/// A member's line in the trail of instantiations or includes that comes with a diagnostic.
std::optional<Origin> readOrigin(StringRef line) {
  static const llvm::Regex frontEnd(R"( at line ([0-9]+) of ([^ ]+))");
  static const llvm::Regex host(R"(([^ :]+):([0-9]+)(:[0-9]+: +required from|[:,]$))");
  Groups at;
  if (frontEnd.match(line, &at))
    if (const auto member = memberNamedIn(at[2])) return Origin{*member, number(at[1])};
  if (host.match(line, &at))
    if (const auto member = memberNamedIn(at[1])) return Origin{*member, number(at[2])};
  return std::nullopt;
}

void moveTo(const Origin &origin, OwnedDiagnostic &owned) {
  Diagnostic &diagnostic = owned.diagnostic;
  if (owned.member) return;
  diagnostic.message += " (in " + Path(diagnostic.file).filename().string() + ")";
  diagnostic.file.clear();
  diagnostic.pos = {origin.line};
  owned.member = origin.member;
}

}  // namespace

std::vector<OwnedDiagnostic> parseDiagnostics(StringRef output, const std::string &stage) {
  // The front end prints the trail after its message; GCC prints it before.
  const bool trailFollows = stage == "frontend";
  std::vector<OwnedDiagnostic> found;
  std::optional<Origin> origin;
  for (StringRef line : splitLines(output)) {
    // The front end quotes source lines, which may hold anything, with an indent of two.
    if (line.starts_with("  ") && !line.contains(" at line ") && !line.contains(" from ")) {
      if (!found.empty() && line.ltrim().starts_with("argument types are"))
        found.back().diagnostic.message += " " + line.trim().str();
      continue;
    }
    if (auto head = readHead(line.take_front(4 * kLongestMessage))) {
      head->diagnostic.stage = stage;
      found.push_back(std::move(*head));
      if (!trailFollows && origin) moveTo(*origin, found.back());
    } else if (const auto next = readOrigin(line.take_back(200))) {
      origin = next;
      if (trailFollows && !found.empty()) moveTo(*origin, found.back());
    } else if (line.contains(": In ") || line.contains(": At global scope")) {
      origin.reset();
    }
  }
  for (OwnedDiagnostic &owned : found)
    owned.diagnostic.message =
        withoutMemberNames(owned.diagnostic.message).substr(0, kLongestMessage);
  return found;
}

void addDiagnostic(Diagnostic diagnostic, std::vector<Diagnostic> &known) {
  diagnostic.file = Path(diagnostic.file).filename();
  // The front end reads the file twice, for the host and for the device.
  const auto repeats = [&](const Diagnostic &other) {
    return other.pos.line == diagnostic.pos.line && other.message == diagnostic.message;
  };
  const auto isAlike = [&](const Diagnostic &other) {
    return other.severity == diagnostic.severity;
  };
  if (llvm::none_of(known, repeats) && llvm::count_if(known, isAlike) < kMostDiagnostics)
    known.push_back(std::move(diagnostic));
}

bool isError(const Diagnostic &diagnostic) { return diagnostic.severity == "error"; }

const Diagnostic *firstError(const std::vector<Diagnostic> &diagnostics) {
  const auto found = std::ranges::find_if(diagnostics, isError);
  return found == diagnostics.end() ? nullptr : &*found;
}

}  // namespace cutriage
