#include "analyzer/frontend/diagnostics.h"

#include "analyzer/frontend/diagnostic_kinds.h"
#include "clang/AST/Decl.h"
#include "clang/Basic/DiagnosticSema.h"
#include "clang/Lex/Lexer.h"
#include "llvm/ADT/SmallString.h"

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
std::vector<CompileError::Replacement> repairOf(const Diagnostic &diagnostic,
                                                const Positions &positions,
                                                const LangOptions &language) {
  std::vector<CompileError::Replacement> repair;
  for (const FixItHint &hint : diagnostic.getFixItHints()) {
    const CharSourceRange range =
        Lexer::makeFileCharRange(hint.RemoveRange, *positions.sources, language);
    const SourcePos begin = positions.of(range.getBegin());
    if (begin.line == 0 || hint.InsertFromRange.isValid()) return {};
    repair.push_back({{begin, positions.of(range.getEnd())}, hint.CodeToInsert});
  }
  return repair;
}

bool declaresShared(SourceLocation location, const SourceManager &sources) {
  // A refused redeclaration is not in the tree, so its own tokens are all there is to go by.
  const auto [file, offset] = sources.getDecomposedLoc(sources.getFileLoc(location));
  const llvm::StringRef before = sources.getBufferData(file).take_front(offset);
  return before.substr(before.find_last_of(";{}") + 1).contains("__shared__");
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

  switch (toleranceOfDiagnostic(diagnostic.getID())) {
    case Tolerance::None:
      addError(diagnostic);
      break;
    case Tolerance::TreeHasHole:
      if (hole.empty()) hole = textOf(diagnostic);
      break;
    case Tolerance::TreeIsWhole:
      break;
  }
}

void ErrorCollector::addError(const Diagnostic &diagnostic) {
  lastId_ = diagnostic.getID();
  errors.push_back({.kind = kindOfDiagnostic(lastId_), .message = textOf(diagnostic)});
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
    return;
  }

  notesBelongToLastError_ = true;
  sawTypeMismatchNote_ = false;
  lastErrorIsInHeader_ = positions.of(location).line == 0;
  error.pos = positions.throughIncludes(location);
  error.repair = repairOf(diagnostic, positions, *language_);
  if (lastErrorIsInHeader_)
    error.message += " (in " + sources.getFilename(sources.getFileLoc(location)).str() + ")";

  if (error.kind == Kind::UndeclaredName || error.kind == Kind::NoSuchApi)
    error.name = nameAt(location, sources, *language_);
  if (error.kind == Kind::NoSuchApi && searchedOwnScope(diagnostic))
    error.kind = Kind::UndeclaredName;
  if (lastId_ == diag::err_redeclaration_different_type && declaresShared(location, sources))
    error.kind = Kind::SharedRedeclared;
}

void ErrorCollector::addNote(const Diagnostic &diagnostic) {
  CompileError &error = errors.back();
  // An error inside a library template is reported where the kernel instantiates it.
  if (const SourcePos pos = positions.of(diagnostic.getLocation());
      lastErrorIsInHeader_ && pos.line != 0) {
    error.pos = pos;
    lastErrorIsInHeader_ = false;
  }

  // Why no overload fits is said only in the notes.
  if (lastId_ != diag::err_ovl_no_viable_function_in_call &&
      lastId_ != diag::err_ovl_no_viable_member_function_in_call &&
      lastId_ != diag::err_ovl_no_viable_function_in_init)
    return;
  switch (diagnostic.getID()) {
    case diag::note_ovl_candidate_bad_target:
      if (sawTypeMismatchNote_ || error.kind == Kind::ExecutionSpace) break;
      error.kind = Kind::ExecutionSpace;
      error.message += "; " + textOf(diagnostic);
      break;
    case diag::note_ovl_candidate_explicit_arg_mismatch_named:
      // A value was given for a template parameter and could not be evaluated.
      if (error.kind == Kind::TypeMismatch) error.message += "; " + textOf(diagnostic);
      error.kind = Kind::NotConstant;
      break;
    case diag::note_ovl_candidate_bad_conv:
    case diag::note_ovl_candidate_inconsistent_deduction:
      if (!sawTypeMismatchNote_ && error.kind == Kind::TypeMismatch)
        error.message += "; " + textOf(diagnostic);
      sawTypeMismatchNote_ = true;
      break;
    default:
      break;
  }
}

}  // namespace cutriage
