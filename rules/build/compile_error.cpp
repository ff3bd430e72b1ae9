#include <algorithm>
#include <map>

#include "llvm/ADT/ArrayRef.h"
#include "rules/build/known_headers.h"
#include "rules/source_text.h"

namespace cutriage {
namespace {

using Kind = CompileError::Kind;

constexpr size_t kMostErrors = 5;

const std::map<Kind, Cause> kCauses = {{Kind::UndeclaredName, Cause::UndeclaredName},
                                       {Kind::NoSuchApi, Cause::NoSuchApi},
                                       {Kind::MissingHeader, Cause::MissingInclude},
                                       {Kind::TypeMismatch, Cause::TypeMismatch},
                                       {Kind::AmbiguousCall, Cause::AmbiguousCall},
                                       {Kind::ExecutionSpace, Cause::ExecutionSpace},
                                       {Kind::SharedRedeclared, Cause::SharedRedeclared},
                                       {Kind::Redefinition, Cause::Redefinition},
                                       {Kind::NotConstant, Cause::NonConstantSize},
                                       {Kind::ResourceLimit, Cause::ResourceLimit},
                                       {Kind::Syntax, Cause::Syntax},
                                       {Kind::Truncated, Cause::TruncatedSource},
                                       {Kind::UnresolvedSymbol, Cause::UnresolvedSymbol},
                                       {Kind::Other, Cause::Unknown}};

Finding findingFor(const CompileError &error, const CompileFacts &compile) {
  Finding finding{.cause = kCauses.at(error.kind), .pos = error.pos, .message = error.message};
  if (error.kind == Kind::UndeclaredName && isToolkitName(error.name))
    finding.cause = Cause::NoSuchApi;
  const std::string header(headerDeclaring(error.name));
  if (const auto include = header.empty() ? std::nullopt : includeEdit(compile, header)) {
    finding.cause = Cause::MissingInclude;
    finding.message += "; it is declared in <" + header + ">";
    finding.fix = {"include <" + header + ">", {*include}};
  } else if (!error.repair.empty()) {
    finding.fix = {error.kind == Kind::SharedRedeclared ? "declare the shared memory as bytes"
                   : error.message.find("#pragma unroll") != std::string::npos
                       ? "leave the count to the compiler"
                       : "make the compiler's correction",
                   error.repair};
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
      if (finding.cause != Cause::MissingInclude) finding.fix.reset();
    }
    findings.push_back(std::move(finding));
  }
}

const Registered rule{{
    .id = "compile-error",
    .causes = {Cause::UndeclaredName, Cause::MissingInclude, Cause::NoSuchApi, Cause::TypeMismatch,
               Cause::AmbiguousCall, Cause::ExecutionSpace, Cause::SharedRedeclared,
               Cause::Redefinition, Cause::NonConstantSize, Cause::ResourceLimit, Cause::Syntax,
               Cause::TruncatedSource, Cause::UnresolvedSymbol, Cause::Unknown},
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
