#include "cli/lsp/document.h"

#include "llvm/ADT/StringExtras.h"
#include "report/trail_text.h"
#include "rules/fix.h"
#include "support/text.h"

namespace cutriage {
namespace {

namespace lsp = llvm::lsp;

/// The protocol counts a line in units of UTF-16.
int utf16Length(llvm::StringRef text) {
  int length = 0;
  for (const unsigned char byte : text.bytes())
    if ((byte & 0xC0) != 0x80) length += byte >= 0xF0 ? 2 : 1;
  return length;
}

lsp::DiagnosticSeverity severityOf(const Finding &finding) {
  using enum lsp::DiagnosticSeverity;
  if (finding.severity == Severity::Note) return finding.isFolded() ? Hint : Information;
  return finding.severity == Severity::Error ? Error : Warning;
}

}  // namespace

LintedDocument::LintedDocument(lsp::URIForFile uri, std::string text, LintResult result)
    : uri_(std::move(uri)),
      text_(std::move(text)),
      lines_(splitLines(text_)),
      result_(std::move(result)) {}

llvm::StringRef LintedDocument::lineAt(unsigned line) const {
  return lines_[std::clamp<size_t>(line, 1, lines_.size()) - 1];
}

lsp::Position LintedDocument::positionOf(SourcePos pos) const {
  return {static_cast<int>(std::clamp<size_t>(pos.line, 1, lines_.size()) - 1),
          utf16Length(lineAt(pos.line).take_front(std::max(pos.column, 1U) - 1))};
}

/// The word or the character there. Without a column, the line.
lsp::Range LintedDocument::rangeAt(SourcePos pos) const {
  const llvm::StringRef line = lineAt(pos.line);
  llvm::StringRef marked = line.trim();
  if (pos.line != 0 && pos.column != 0) {
    const llvm::StringRef rest = line.substr(pos.column - 1);
    marked = rest.take_while([](char c) { return llvm::isAlnum(c) || c == '_'; });
    if (marked.empty()) marked = rest.take_front();
  }
  const auto column = static_cast<unsigned>(marked.data() - line.data()) + 1;
  return {positionOf({pos.line, column}),
          positionOf({pos.line, column + static_cast<unsigned>(marked.size())})};
}

llvm::json::Value LintedDocument::diagnosticOf(const Finding &finding) const {
  lsp::Diagnostic diagnostic{.range = rangeAt(finding.pos),
                             .severity = severityOf(finding),
                             .source = "cutriage",
                             .message = printable(finding.message)};
  for (const RelatedLine &related : finding.related) {
    if (!diagnostic.relatedInformation) diagnostic.relatedInformation.emplace();
    const SourcePos pos = related.line == 0 ? finding.pos : SourcePos{related.line, 0};
    diagnostic.relatedInformation->emplace_back(lsp::Location(uri_, rangeAt(pos)),
                                                printable(related.note));
  }
  llvm::json::Value json = toJSON(diagnostic);
  if (!finding.rule.empty()) (*json.getAsObject())["code"] = finding.rule;
  return json;
}

llvm::json::Array LintedDocument::diagnostics() const {
  llvm::json::Array all;
  for (const Finding &finding : result_.findings) all.push_back(diagnosticOf(finding));
  if (!result_.inputProblem.empty())
    all.push_back(diagnosticOf({.severity = Severity::Error, .message = result_.inputProblem}));
  if (result_.analysis != LintResult::Analysis::Complete && (result_.compiles || all.empty()))
    all.push_back(diagnosticOf({.severity = Severity::Note,
                                .message = "the analysis is not complete: " + result_.reason}));
  return all;
}

llvm::json::Array LintedDocument::quickFixes(const lsp::Range &range) const {
  llvm::json::Array actions;
  for (const Finding &finding : result_.findings) {
    const int line = positionOf(finding.pos).line;
    if (!finding.fix || line < range.start.line || line > range.end.line) continue;
    const Fix &fix = *finding.fix;
    if (applyFixes(text_, {fix}).applied == 0) continue;
    lsp::WorkspaceEdit change;
    for (const Edit &edit : fix.edits)
      change.changes[uri_.uri().str()].push_back(
          {{positionOf(edit.range.begin), positionOf(edit.range.end)},
           llvm::join(splitLines(edit.text), lineEndOf(text_))});
    llvm::json::Value action =
        toJSON(lsp::CodeAction{.title = printable(fix.message) + (fix.safe ? "" : " (unsafe)"),
                               .kind = "quickfix",
                               .isPreferred = fix.safe,
                               .edit = std::move(change)});
    (*action.getAsObject())["diagnostics"] = llvm::json::Array{diagnosticOf(finding)};
    actions.push_back(std::move(action));
  }
  return actions;
}

llvm::json::Value LintedDocument::hover(const lsp::Position &position) const {
  if (position.line < 0) return nullptr;
  const unsigned line = static_cast<unsigned>(position.line) + 1;
  const std::string launches = launchesText(result_.trail, line);
  if (launches.empty()) return nullptr;
  lsp::Hover hover(rangeAt({line, 0}));
  hover.contents = {lsp::MarkupKind::PlainText, launches};
  return toJSON(hover);
}

}  // namespace cutriage
