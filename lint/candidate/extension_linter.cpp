#include "lint/candidate/extension_linter.h"

#include <algorithm>

#include "lint/candidate/libraries.h"
#include "lint/candidate/two_files.h"
#include "llvm/ADT/STLExtras.h"

namespace cutriage {
namespace {

using Analysis = LintResult::Analysis;
using Piece = ExtensionText::Piece;

/// False where the joined file gives it just what it gets by itself.
bool mayLeanOnOthers(const ExtensionText &extension, size_t place) {
  const SourceFile &file = extension.call.files[place];
  const bool seesAllOfPyTorch = (!file.isCuda && extension.call.implicitHeaders) ||
                                llvm::any_of(file.lines, [](const PlacedLine &line) {
                                  return llvm::StringRef(line.text).contains("torch/extension.h");
                                });
  return !seesAllOfPyTorch || (place != 0 && !onlyDeclares(file.lines));
}

}  // namespace

llvm::Expected<LintResult> ExtensionLinter::lintPiece(const ExtensionText &extension, Piece piece,
                                                      const std::optional<Path> &task) {
  auto linted = plain_.lint({.path = file_.kernel.path,
                             .taskPath = task,
                             .source = extension.textOf(piece),
                             .nvccFlags = extension.call.flagsForLint()});
  if (linted)
    refuseIfLibraryLacks(file_.kernel, file_.flags, extension.call.unreadIncludes, *linted);
  return linted;
}

llvm::Error ExtensionLinter::keepApart(ExtensionText &extension, LintResult &joined) {
  const ExtensionCall &call = extension.call;
  extension.forecast = joined;
  const Finding *error = joined.compiles || joined.findings.empty() ? nullptr : &joined.findings[0];
  const bool inFirst = error != nullptr && error->pos.line <= extension.firstFileEnds;
  const bool unbound = error != nullptr && extension.bindingError(error->pos.line);
  const bool clashes = error != nullptr && !inFirst && error->cause == Cause::Redefinition;
  const bool foreseen = !extension.compileErrors.empty() || !extension.loadErrors.empty();
  extension.isApart = foreseen || (error != nullptr && !unbound) ||
                      (!call.recipe.host.empty() && !onlyDeclares(call.linesFor(false)));
  if (extension.isApart && !(inFirst && call.files[0].isCuda && extension.compileErrors.empty()))
    extension.forecast.reset();
  if ((!joined.compiles && !clashes) || !extension.compileErrors.empty())
    return llvm::Error::success();

  for (const auto &[place, piece] : llvm::enumerate(extension.files)) {
    if (!clashes && !mayLeanOnOthers(extension, place)) continue;
    auto alone = lintPiece(extension, piece, std::nullopt);
    if (!alone) return alone.takeError();
    if (alone->compiles || alone->findings.empty()) continue;
    // Clang reads a file for g++ as CUDA, so only what is missing there counts.
    Finding &first = alone->findings.front();
    if (!piece.isCuda && !llvm::is_contained({Cause::UndeclaredName, Cause::MissingInclude,
                                              Cause::NoSuchApi, Cause::Redefinition},
                                             first.cause))
      continue;
    if (!clashes)
      first.message += !call.isInline ? "; each file is compiled by itself"
                       : piece.isCuda ? "; of PyTorch, cuda_sources get only <torch/types.h>"
                                      : "; cpp_sources do not see what cuda_sources declare";
    extension.isApart = true;
    extension.forecast = place == 0 && piece.isCuda ? std::optional(*alone) : std::nullopt;
    joined = std::move(*alone);
    return llvm::Error::success();
  }
  extension.joins = !clashes;
  if (clashes) joined = {.compiles = true, .reason = kNotOneFile};
  return llvm::Error::success();
}

llvm::Expected<LintResult> ExtensionLinter::lint(ExtensionText &extension,
                                                 const std::optional<Path> &task) {
  auto joined = lintPiece(extension, extension.joined, task);
  const bool isDecided = extension.isApart || extension.forecast;
  if (!joined || joined->refused || isDecided) return joined;
  if (auto error = keepApart(extension, *joined)) return error;
  return joined;
}

void ExtensionLinter::add(Finding finding) {
  const auto same = std::ranges::find_if(result.findings, [&](const Finding &other) {
    return other.rule == finding.rule && other.cause == finding.cause &&
           other.pos.line == finding.pos.line;
  });
  if (same == result.findings.end())
    result.findings.push_back(std::move(finding));
  else if (finding.severity < same->severity)
    *same = std::move(finding);
}

void ExtensionLinter::addGap(Analysis analysis, const std::string &reason) {
  if (result.analysis < analysis) result.reason = reason;
  result.analysis = std::max(result.analysis, analysis);
}

void ExtensionLinter::addImportError(Finding finding) {
  result.compiles = false;
  addGap(Analysis::None, "the file does not import");
  add(std::move(finding));
}

void ExtensionLinter::add(const ExtensionText &extension, const LintResult &linted) {
  bool failedEarlier = false;
  for (const Finding &finding : linted.findings) {
    // One call does a part of a model's work, and may well be given a tensor to fill.
    if (file_.kernel.isCandidate &&
        llvm::is_contained({"mutated-input", "ignored-parameter", "never-launched"}, finding.rule))
      continue;
    const bool isCompileError = finding.rule == "compile-error";
    auto unbound = isCompileError ? extension.bindingError(finding.pos.line) : std::nullopt;
    // What follows from an error that is already named says nothing new.
    if (unbound && failedEarlier) continue;
    if (finding.pos.line > extension.firstFileEnds && !extension.compileErrors.empty()) continue;
    failedEarlier |= isCompileError && !unbound;
    if (finding.rule == "unresolved-symbol" && file_.kernel.isCandidate) result.compiles = false;
    Finding placed = unbound ? std::move(*unbound) : extension.place(finding);
    if (finding.rule == "library-fallback" && file_.kernel.isCandidate) {
      placed.severity = Severity::Note;
    }
    add(std::move(placed));
  }
  for (FollowedCall call : linted.trail) {
    for (FollowedLaunch &launch : call.launches)
      launch.line = extension.place(SourcePos{launch.line}).line;
    for (FollowedBuffer &buffer : call.buffers)
      buffer.line = extension.place(SourcePos{buffer.line}).line;
    for (std::string &gap : call.gaps) gap = extension.placeText(gap);
    result.trail.push_back(std::move(call));
  }
  result.compiles &= linted.compiles;
  result.refused |= linted.refused;
  addGap(linted.analysis, extension.placeText(linted.reason));
  if (result.inputProblem.empty()) result.inputProblem = linted.inputProblem;
}

}  // namespace cutriage
