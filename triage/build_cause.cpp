#include "triage/build_cause.h"

#include <vector>

#include "llvm/Support/Regex.h"
#include "rules/build/known_headers.h"
#include "rules/taxonomy.h"

namespace cutriage {
namespace {

struct Wording {
  std::string_view cause;
  llvm::Regex pattern;
};

/// The messages of nvcc's front end, ptxas and GCC. The first match wins.
std::vector<Wording> makeWordings() {
  const std::pair<const char *, const char *> table[] = {
      {"build.missing-include", "No such file or directory|cannot open source file"},
      {"build.resource-limit",
       "uses too much|[Ff]ormal parameter space overflowed|Register allocation failed|is too "
       "large|[Tt]oo big|exceeds"},
      {"build.wrong-architecture",
       "requires \\.target|not supported on \\.target|requires PTX ISA|architecture"},
      {"build.unresolved-symbol", "Unresolved extern|undefined symbol|referenced but not defined"},
      {"build.execution-space",
       "calling a .*__(host|device|global)__|undefined in device code|(in|from) (a )?(device|host) "
       "(code|function)|__global__ function call must be configured|call cannot be configured|"
       "separate compilation|__(global|device|shared|constant)__|memory qualifier|"
       "\"(shared|constant|device)\" does not apply"},
      {"build.shared-redeclared", "declaration is incompatible with previous"},
      {"build.redefinition",
       "already been (defined|declared)|redefinition|redeclar|declaration is incompatible|"
       "conflicting declaration|duplicate|cannot overload|invalid redeclaration|"
       "may not be redeclared"},
      {"build.non-constant-size",
       "must have a constant value|constant expression|variable length array|cannot be used as a "
       "constant|is not a constant"},
      {"build.ambiguous-call", "more than one (instance|operator|conversion|user)|ambiguous"},
      {"build.no-such-api", "has no member|is not a member of|must be a class or namespace name"},
      {"build.undeclared-name",
       "identifier .* is undefined|was not declared|has not been declared|is not a (template|type "
       "name)|does not name a type"},
      {"build.syntax",
       "^expected |closing brace|Unknown modifier|unrecognized|missing "
       "(closing|terminating)|unterminated|extra text|stray |"
       "#error|#(end)?if|#else|invalid preprocessing|macro .*(passed|requires)|Parsing error|"
       "known instruction|explicit type is missing|no storage class|is not allowed|may only be "
       "used|"
       "invalid (combination|storage|suffix)|transfer of control|asm |unroll|is illegal"},
      {"build.type-mismatch",
       "no (instance|suitable|operator|matching|match )|incompatible with|cannot be (assigned|used "
       "to init|initialized|converted)|(too few|too many) (arguments|initializer)|expression must|"
       "operand|cannot (convert|deduce|cast)|conversion|does not match|qualifiers|reference of "
       "type|"
       "initial value of reference|incomplete type|static assertion|argument list for|"
       "return (value|type)|[Aa]rguments mismatch|deleted function|is inaccessible"},
  };
  std::vector<Wording> wordings;
  for (const auto &[cause, pattern] : table) wordings.push_back({cause, llvm::Regex(pattern)});
  return wordings;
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
  static const std::vector<Wording> wordings = makeWordings();
  for (const auto &[cause, pattern] : wordings) {
    if (!pattern.match(error.message)) continue;
    if (cause == "build.undeclared-name" || cause == "build.no-such-api")
      return whyNameIsMissing(error.message, cause);
    return endsEarly && cause == "build.syntax" ? "build.truncated-source" : cause;
  }
  return kUnknownCause;
}

}  // namespace cutriage
