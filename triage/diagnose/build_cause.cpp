#include "triage/diagnose/build_cause.h"

#include <vector>

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/Regex.h"
#include "rules/build/known_headers.h"
#include "rules/taxonomy.h"
#include "support/text.h"

namespace cutriage {
namespace {

struct Wording {
  std::string_view cause;
  std::vector<llvm::StringRef> phrases;
};

/// Phrases of nvcc's front end, ptxas and GCC, with what they quote left out. The first match wins.
const Wording kWordings[] = {
    {"build.missing-include", {"No such file or directory", "cannot open source file"}},
    {"build.resource-limit",
     {"uses too much", "parameter space overflowed", "Register allocation failed", "is too large"}},
    {"build.wrong-architecture",
     {"requires .target", "not supported on .target", "requires PTX ISA"}},
    {"build.unresolved-symbol",
     {"Unresolved extern", "undefined symbol", "referenced but not defined"}},
    {"build.execution-space",
     {"__host__", "__device__", "__global__", "__shared__", "__constant__", "in device code",
      "in a device function", "in a host function", "cannot be configured", "separate compilation",
      "memory qualifier", "does not apply here"}},
    {"build.shared-redeclared", {"declaration is incompatible with previous"}},
    {"build.redefinition",
     {"already been defined", "already been declared", "redefinition", "redeclar",
      "declaration is incompatible", "conflicting declaration", "duplicate", "cannot overload"}},
    {"build.non-constant-size",
     {"must have a constant value", "constant expression", "variable length array",
      "cannot be used as a constant", "is not a constant"}},
    {"build.ambiguous-call", {"more than one", "ambiguous"}},
    {"build.no-such-api",
     {"has no member", "is not a member of", "must be a class or namespace name"}},
    {"build.undeclared-name",
     {"is undefined", "was not declared", "has not been declared", "is not a template",
      "does not name a type"}},
    {"build.type-mismatch",
     {"no instance of",
      "no suitable",
      "no operator",
      "no match",
      "incompatible",
      "cannot be assigned",
      "cannot be used to initialize",
      "cannot be initialized",
      "too few",
      "too many",
      "expression must",
      "operand",
      "cannot convert",
      "cannot deduce",
      "cannot cast",
      "conversion",
      "does not match",
      "qualifiers",
      "initial value of reference",
      "incomplete type",
      "static assertion",
      "argument list for",
      "is not a type name",
      "return value",
      "Arguments mismatch",
      "deleted function",
      "is inaccessible"}},
    {"build.syntax",
     {"expected ",
      "closing brace",
      "unrecognized",
      "missing closing",
      "missing terminating",
      "unterminated",
      "extra text",
      "stray ",
      "#error",
      "#if",
      "#endif",
      "#else",
      "invalid preprocessing",
      "arguments, but",
      "Parsing error",
      "Unknown modifier",
      "known instruction",
      "explicit type is missing",
      "no storage class",
      "is not allowed",
      "may only be used",
      "invalid combination",
      "invalid storage",
      "invalid suffix",
      "transfer of control",
      "unroll"}},
};

/// The kernel's own names could match anything.
std::string withoutQuotes(llvm::StringRef message) {
  std::string words;
  while (!message.empty()) {
    const auto [before, rest] = message.split('"');
    words += before;
    message = rest.split('"').second;
  }
  return words;
}

/// nvcc has the same words for a name that nothing declares and one whose header was left out.
std::string_view whyNameIsMissing(llvm::StringRef message, std::string_view cause) {
  if (message.starts_with("class ")) return cause;
  const std::vector<std::string> name = {message.rsplit('"').first.rsplit('"').second.str()};
  if (!headerDeclaring(name).empty()) return "build.missing-include";
  return isToolkitName(name) ? "build.no-such-api" : cause;
}

}  // namespace

std::string_view buildCause(const Diagnostic &error, bool endsEarly) {
  const std::string words = withoutQuotes(error.message);
  for (const auto &[cause, phrases] : kWordings) {
    if (llvm::none_of(phrases, [&](llvm::StringRef phrase) {
          return words.find(phrase) != std::string::npos;
        }))
      continue;
    if (cause == "build.undeclared-name" || cause == "build.no-such-api")
      return whyNameIsMissing(error.message, cause);
    return endsEarly && cause == "build.syntax" ? "build.truncated-source" : cause;
  }
  return kUnknownCause;
}

std::string_view finerBuildCause(std::string_view cause, const Diagnostic &error,
                                 const std::string &source) {
  const llvm::StringRef message = error.message;
  const std::vector<llvm::StringRef> lines = splitLines(source);
  const bool inFile = error.file.empty() && error.pos.line - 1 < lines.size();
  const llvm::StringRef line = inFile ? lines[error.pos.line - 1].trim() : "";
  const bool dispatches = llvm::StringRef(source).contains("AT_DISPATCH_");
  if (cause == "build.undeclared-name") {
    if (line.starts_with("#") && line.contains("unroll")) return "build.unroll-macro";
    if (dispatches && message.contains("\"scalar_t\"")) return "build.outside-dispatch";
  }
  if (cause != "build.ambiguous-call" && cause != "build.type-mismatch") return cause;
  // The message goes on with the types of the arguments.
  static const llvm::Regex kTwoArguments(
      "\"(std::|::)?(min|max)\".*argument types are: \\((const )?([^,]*), (const )?([^,)]*)\\)");
  if (llvm::SmallVector<llvm::StringRef> parts;
      kTwoArguments.match(message, &parts) && parts[4] != parts[6])
    return "build.mixed-min-max";
  const bool namesNarrowType = message.contains("c10::Half") || message.contains("c10::BFloat16");
  return dispatches && namesNarrowType ? "build.unsupported-dtype" : cause;
}

}  // namespace cutriage
