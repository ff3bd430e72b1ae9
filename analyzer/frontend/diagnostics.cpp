#include "analyzer/frontend/diagnostics.h"

#include "analyzer/frontend/diagnostic_kinds.h"
#include "clang/AST/ASTContext.h"
#include "clang/AST/Attr.h"
#include "clang/Basic/DiagnosticSema.h"
#include "clang/Lex/Lexer.h"
#include "llvm/ADT/SmallString.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Regex.h"

namespace cutriage {
namespace {

using namespace clang;
using Kind = CompileError::Kind;

std::string textOf(const Diagnostic &diagnostic) {
  llvm::SmallString<256> text;
  diagnostic.FormatDiagnostic(text);
  return std::string(text);
}

/// The parts of the qualified name that starts at `location`.
std::vector<std::string> nameAt(SourceLocation location, const SourceManager &sources,
                                const LangOptions &language) {
  std::vector<std::string> parts;
  std::optional<Token> token = Token();
  if (Lexer::getRawToken(sources.getSpellingLoc(location), *token, sources, language)) return parts;
  while (token && token->is(tok::raw_identifier)) {
    parts.push_back(token->getRawIdentifier().str());
    token = Lexer::findNextToken(token->getLocation(), sources, language);
    if (!token || token->isNot(tok::coloncolon)) break;
    token = Lexer::findNextToken(token->getLocation(), sources, language);
  }
  return parts;
}

/// Whether a failed lookup searched a class or namespace that the kernel declares itself.
bool searchedOwnScope(const Diagnostic &diagnostic) {
  for (unsigned i = 0; i < diagnostic.getNumArgs(); ++i) {
    if (diagnostic.getArgKind(i) != DiagnosticsEngine::ak_declcontext) continue;
    // NOLINTNEXTLINE(performance-no-int-to-ptr): Clang stores arguments as integers.
    const auto *scope = cast<Decl>(reinterpret_cast<DeclContext *>(diagnostic.getRawArg(i)));
    return scope->getLocation().isInvalid() ||
           !diagnostic.getSourceManager().isInSystemHeader(scope->getLocation());
  }
  return false;
}

/// Clang's fix-its, if all of them lie in the file itself.
std::vector<Edit> repairOf(const Diagnostic &diagnostic, const Positions &positions,
                           const LangOptions &language) {
  std::vector<Edit> repair;
  for (const FixItHint &hint : diagnostic.getFixItHints()) {
    const CharSourceRange range =
        Lexer::makeFileCharRange(hint.RemoveRange, *positions.sources, language);
    const SourcePos begin = positions.of(range.getBegin());
    if (begin.line == 0 || hint.InsertFromRange.isValid()) return {};
    repair.push_back({{begin, positions.of(range.getEnd())}, hint.CodeToInsert});
  }
  return repair;
}

/// nvcc takes an `extern __shared__` variable of a known size for a static one, where Clang drops
/// the attribute.
void restoreShared(const Diagnostic &diagnostic) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): Clang stores arguments as integers.
  auto *variable = reinterpret_cast<NamedDecl *>(diagnostic.getRawArg(0));
  variable->addAttr(CUDASharedAttr::Create(variable->getASTContext()));
}

/// A refused redeclaration is not in the tree, so its own text is all that there is to go by.
void refineRedeclaration(SourceLocation name, const Positions &positions, CompileError &error) {
  const auto [file, offset] = positions.sources->getDecomposedExpansionLoc(name);
  const StringRef text = positions.sources->getBufferData(file);
  const size_t begin = text.take_front(offset).rfind("extern");
  const StringRef declaration = text.slice(begin, text.find(';', begin) + 1);
  if (!declaration.contains("__shared__") || begin + declaration.size() < offset) return;
  error.kind = Kind::SharedRedeclared;

  static const llvm::Regex kPlainArray(
      R"(^extern +__shared__ +([[:alnum:]_: ]+) ([[:alnum:]_]+) *\[ *\] *;$)");
  llvm::SmallVector<StringRef> parts;
  const bool inFunction = text.take_front(begin).count('{') > text.take_front(begin).count('}');
  if (file != positions.file || !inFunction || !kPlainArray.match(declaration, &parts)) return;
  const SourceLocation start = positions.sources->getComposedLoc(file, begin);
  error.repair = {{{positions.of(start), positions.of(start.getLocWithOffset(declaration.size()))},
                   llvm::formatv("extern __shared__ __align__(16) unsigned char {1}_bytes[]; "
                                 "{0} *{1} = reinterpret_cast<{0} *>({1}_bytes);",
                                 parts[1], parts[2])}};
}

}  // namespace

void ErrorCollector::HandleDiagnostic(DiagnosticsEngine::Level level,
                                      const Diagnostic &diagnostic) {
  if (level == DiagnosticsEngine::Note) {
    if (notesBelongToLastError_) addNote(diagnostic);
    return;
  }
  notesBelongToLastError_ = false;
  if (level < DiagnosticsEngine::Error || diagnostic.getID() == diag::fatal_too_many_errors) return;

  if (diagnostic.getID() == diag::err_cuda_extern_shared) restoreShared(diagnostic);
  switch (toleranceOf(diagnostic)) {
    case Tolerance::None:
      addError(diagnostic);
      break;
    case Tolerance::ValueIsUnknown:
      if (language_->CUDAIsDevice) break;
      [[fallthrough]];
    case Tolerance::TreeHasHole:
      if (hole.empty()) hole = textOf(diagnostic);
      break;
    case Tolerance::TreeIsWhole:
      break;
  }
}

void ErrorCollector::addError(const Diagnostic &diagnostic) {
  const unsigned id = diagnostic.getID();
  errors.push_back({.kind = kindOfDiagnostic(id), .message = textOf(diagnostic)});
  CompileError &error = errors.back();
  const SourceLocation location = diagnostic.getLocation();
  if (!positions.sources || location.isInvalid()) return;
  const SourceManager &sources = *positions.sources;

  if (sources.isWrittenInMainFile(location)) {
    // The parser ran off the kernel's end, back into the preamble.
    error.kind = Kind::Truncated;
    error.message += " at the end of the file";
    const size_t size = sources.getBufferData(positions.file).rtrim().size();
    error.pos = positions.of(sources.getComposedLoc(positions.file, size));
    // Whatever is wrong with a line that is cut off follows from the cut.
    const CompileError cut = error;
    if (errors.front().pos.line == cut.pos.line) errors = {cut};
    return;
  }

  notesBelongToLastError_ = true;
  awaitsCandidate_ = id == diag::err_ovl_no_viable_function_in_call ||
                     id == diag::err_ovl_no_viable_member_function_in_call ||
                     id == diag::err_ovl_no_viable_function_in_init;
  lastErrorIsInHeader_ = positions.of(location).line == 0;
  error.pos = positions.throughIncludes(location);
  error.repair = repairOf(diagnostic, positions, *language_);
  if (lastErrorIsInHeader_) {
    const SourceLocation place = sources.getFileLoc(location);
    error.message +=
        llvm::formatv(" ({0}:{1})", llvm::sys::path::filename(sources.getFilename(place)),
                      sources.getSpellingLineNumber(place));
  }

  if (error.kind == Kind::UndeclaredName || error.kind == Kind::NoSuchApi)
    error.name = nameAt(location, sources, *language_);
  if (error.kind == Kind::NoSuchApi && searchedOwnScope(diagnostic))
    error.kind = Kind::UndeclaredName;
  if (id == diag::err_redeclaration_different_type) refineRedeclaration(location, positions, error);
}

void ErrorCollector::addNote(const Diagnostic &diagnostic) {
  CompileError &error = errors.back();
  // An error inside a library template is reported where the kernel instantiates it.
  if (const SourcePos pos = positions.of(diagnostic.getLocation());
      lastErrorIsInHeader_ && pos.line != 0) {
    error.pos = pos;
    lastErrorIsInHeader_ = false;
  }

  // Why no overload fits is said only in the notes, the nearest miss first.
  if (!awaitsCandidate_) return;
  switch (diagnostic.getID()) {
    case diag::note_ovl_candidate_bad_target:
      error.kind = Kind::ExecutionSpace;
      break;
    case diag::note_ovl_candidate_explicit_arg_mismatch_named:
      error.kind = Kind::NotConstant;
      break;
    case diag::note_ovl_candidate_arity:
    case diag::note_ovl_candidate_arity_one:
    case diag::note_ovl_candidate_bad_conv:
    case diag::note_ovl_candidate_bad_cvr:
    case diag::note_ovl_candidate_inconsistent_deduction:
    case diag::note_ovl_candidate_incomplete_deduction:
    case diag::note_ovl_candidate_non_deduced_mismatch:
      break;
    default:
      return;
  }
  error.message += "; " + textOf(diagnostic);
  awaitsCandidate_ = false;
}

}  // namespace cutriage
