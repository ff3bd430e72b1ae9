#include <algorithm>

#include "llvm/ADT/ArrayRef.h"
#include "rules/build/known_headers.h"
#include "rules/source_text.h"

namespace cutriage {
namespace {

using Kind = CompileError::Kind;

constexpr size_t kMostErrors = 5;

const char *causeOf(const CompileError &error) {
  switch (error.kind) {
    case Kind::UndeclaredName:
      return isToolkitName(error.name) ? "build.no-such-api" : "build.undeclared-name";
    case Kind::NoSuchApi:
      return "build.no-such-api";
    case Kind::MissingHeader:
      return "build.missing-include";
    case Kind::TypeMismatch:
      return "build.type-mismatch";
    case Kind::AmbiguousCall:
      return "build.ambiguous-call";
    case Kind::ExecutionSpace:
      return "build.execution-space";
    case Kind::SharedRedeclared:
      return "build.shared-redeclared";
    case Kind::Redefinition:
      return "build.redefinition";
    case Kind::NotConstant:
      return "build.non-constant-size";
    case Kind::ResourceLimit:
      return "build.resource-limit";
    case Kind::Syntax:
      return "build.syntax";
    case Kind::Truncated:
      return "build.truncated-source";
    case Kind::UnresolvedSymbol:
      return "build.unresolved-symbol";
    case Kind::Other:
      break;
  }
  return "unknown";
}

Finding findingFor(const CompileError &error, const CompileFacts &compile) {
  Finding finding{.cause = causeOf(error), .pos = error.pos, .message = error.message};
  const std::string header(headerDeclaring(error.name));
  if (const auto include = header.empty() ? std::nullopt : includeEdit(compile, header)) {
    finding.cause = "build.missing-include";
    finding.message += "; it is declared in <" + header + ">";
    finding.fix = {"include <" + header + ">", {*include}};
  } else if (!error.repair.empty()) {
    finding.fix = {"change the code as shown", error.repair};
  }
  // What does not compile is not right.
  if (finding.fix) finding.fix->safe = true;
  return finding;
}

/// Later errors often follow from the first, and Clang recovers differently from nvcc.
void check(const Facts &facts, Findings &findings) {
  for (const CompileError &error : llvm::ArrayRef(facts.compile.errors).take_front(kMostErrors)) {
    Finding finding = findingFor(error, facts.compile);
    if (&error != facts.compile.errors.data()) {
      finding.severity = Severity::Note;
      finding.message = "a later error: " + finding.message;
      if (finding.cause != "build.missing-include") finding.fix.reset();
    }
    findings.push_back(std::move(finding));
  }
}

const Registered rule{{
    .id = "compile-error",
    .causes = {"build.undeclared-name", "build.missing-include", "build.no-such-api",
               "build.type-mismatch", "build.ambiguous-call", "build.execution-space",
               "build.shared-redeclared", "build.redefinition", "build.non-constant-size",
               "build.resource-limit", "build.syntax", "build.truncated-source",
               "build.unresolved-symbol", "unknown"},
    .summary = "nvcc would refuse the file",
    .why = "The file is read as nvcc reads it for sm_90, with the installed CUDA and PyTorch "
           "headers and the limits that ptxas sets on shared and constant memory. The first error "
           "is reported as an error. Later ones often follow from it, and are notes.",
    .wrong = "extern __shared__ float values[];  // in one kernel\n"
             "extern __shared__ int values[];    // in another",
    .right = "extern __shared__ float values[];  // in one kernel\n"
             "extern __shared__ int counts[];    // in another",
    .checkFile = check,
}};

}  // namespace
}  // namespace cutriage
