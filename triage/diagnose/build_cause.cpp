#include "triage/diagnose/build_cause.h"

#include <vector>

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Regex.h"
#include "rules/build/known_headers.h"
#include "support/text.h"

namespace cutriage {
namespace {

struct Wording {
  Cause cause;
  llvm::StringRef phrases;  ///< With a bar between them.
};

/// Phrases of nvcc's front end, ptxas and GCC, with what they quote left out. The first match wins.
const Wording kWordings[] = {
    {Cause::MissingInclude, "No such file or directory|cannot open source file"},
    {Cause::ResourceLimit,
     "uses too much|parameter space overflowed|Register allocation failed|is too large"},
    {Cause::WrongArchitecture, "requires .target|not supported on .target|requires PTX ISA"},
    {Cause::UnresolvedSymbol, "Unresolved extern|undefined symbol|referenced but not defined"},
    {Cause::ExecutionSpace,
     "__host__|__device__|__global__|__shared__|__constant__|in device code|in a device function|"
     "in a host function|cannot be configured|separate compilation|memory qualifier|"
     "does not apply here"},
    {Cause::SharedRedeclared, "declaration is incompatible with previous"},
    {Cause::Redefinition,
     "already been defined|already been declared|redefinition|redeclar|"
     "declaration is incompatible|conflicting declaration|duplicate|cannot overload"},
    {Cause::NonConstantSize,
     "must have a constant value|constant expression|variable length array|"
     "cannot be used as a constant|is not a constant"},
    {Cause::AmbiguousCall, "more than one|ambiguous"},
    {Cause::NoSuchApi,
     "has no member|no member named|is not a member of|must be a class or namespace name"},
    {Cause::UndeclaredName,
     "is undefined|was not declared|has not been declared|is not a template|does not name a type"},
    {Cause::TypeMismatch,
     "no instance of|no suitable|no operator|no match|incompatible|cannot be assigned|"
     "cannot be used to initialize|cannot be initialized|too few|too many|expression must|"
     "operand|cannot convert|cannot deduce|cannot cast|conversion|does not match|qualifiers|"
     "initial value of reference|incomplete type|static assertion|argument list for|"
     "is not a type name|return value|Arguments mismatch|deleted function|is inaccessible"},
    {Cause::Syntax,
     "expected |closing brace|unrecognized|missing closing|missing terminating|unterminated|"
     "extra text|stray |#error|#if|#endif|#else|invalid preprocessing|arguments, but|"
     "Parsing error|Unknown modifier|known instruction|explicit type is missing|no storage class|"
     "is not allowed|may only be used|invalid combination|invalid storage|invalid suffix|"
     "transfer of control|unroll"},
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
Cause whyNameIsMissing(llvm::StringRef message, Cause cause) {
  if (message.starts_with("class ")) return cause;
  const std::vector<std::string> name = {message.rsplit('"').first.rsplit('"').second.str()};
  if (!headerDeclaring(name).empty()) return Cause::MissingInclude;
  return isToolkitName(name) ? Cause::NoSuchApi : cause;
}

}  // namespace

Cause buildCause(const Diagnostic &error, bool endsEarly) {
  const std::string words = withoutQuotes(error.message);
  for (const auto &[cause, phrases] : kWordings) {
    if (llvm::none_of(llvm::split(phrases, '|'), [&](llvm::StringRef phrase) {
          return words.find(phrase) != std::string::npos;
        }))
      continue;
    if (cause == Cause::UndeclaredName || cause == Cause::NoSuchApi)
      return whyNameIsMissing(error.message, cause);
    return endsEarly && cause == Cause::Syntax ? Cause::TruncatedSource : cause;
  }
  return Cause::Unknown;
}

Cause finerBuildCause(Cause cause, const Diagnostic &error, const std::string &source) {
  const llvm::StringRef message = error.message;
  const std::vector<llvm::StringRef> lines = splitLines(source);
  const bool inFile = error.file.empty() && error.pos.line - 1 < lines.size();
  const llvm::StringRef line = inFile ? lines[error.pos.line - 1].trim() : "";
  const bool dispatches = llvm::StringRef(source).contains("AT_DISPATCH_");
  if (cause == Cause::UndeclaredName) {
    if (line.starts_with("#") && line.contains("unroll")) return Cause::UnrollMacro;
    if (dispatches && message.contains("\"scalar_t\"")) return Cause::OutsideDispatch;
  }
  if (cause != Cause::AmbiguousCall && cause != Cause::TypeMismatch) return cause;
  // The message goes on with the types of the arguments.
  static const llvm::Regex kTwoArguments(
      "\"(std::|::)?(min|max)\".*argument types are: \\((const )?([^,]*), (const )?([^,)]*)\\)");
  if (llvm::SmallVector<llvm::StringRef> parts;
      kTwoArguments.match(message, &parts) && parts[4] != parts[6])
    return Cause::MixedMinMax;
  // Clang's words, for the host code of a split build.
  static const llvm::Regex kNoCommonType(
      "call to \"(min|max)\"( is ambiguous|;.*deduced conflicting types)");
  if (kNoCommonType.match(message)) return Cause::MixedMinMax;
  const bool namesNarrowType = message.contains("c10::Half") || message.contains("c10::BFloat16");
  return dispatches && namesNarrowType ? Cause::UnsupportedDtype : cause;
}

}  // namespace cutriage
