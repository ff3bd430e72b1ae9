#include "report/findings.h"

#include <array>
#include <charconv>
#include <cmath>
#include <nlohmann/json.hpp>
#include <set>

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Unicode.h"
#include "report/trail_text.h"
#include "rules/finding_json.h"
#include "support/text.h"

namespace cutriage {
namespace {

constexpr const char *kBold = "1", *kRed = "1;31", *kGreen = "1;32", *kYellow = "1;33",
                     *kBlue = "1;34";

/// The bytes shown on either side of the caret; generated code can have very long lines.
constexpr size_t kContext = 100;

std::string paint(const std::string &text, const char *style, bool colour) {
  return colour ? "\x1b[" + (style + ("m" + text)) + "\x1b[0m" : text;
}

const char *styleOf(Severity severity) {
  if (severity == Severity::Error) return kRed;
  return severity == Severity::Warning ? kYellow : kBlue;
}

const char *analysisName(LintResult::Analysis analysis) {
  if (analysis == LintResult::Analysis::Complete) return "complete";
  return analysis == LintResult::Analysis::Partial ? "partial" : "none";
}

std::string place(const Path &path, SourcePos pos, bool colour) {
  std::string text = printable(path.native());
  if (pos.line != 0) text += ":" + std::to_string(pos.line);
  if (pos.line != 0 && pos.column != 0) text += ":" + std::to_string(pos.column);
  return paint(text + ":", kBold, colour);
}

using SourceLines = std::vector<llvm::StringRef>;

/// The line, and under it a caret in `style` unless that is null. Without a column the caret stands
/// under the line's first word. Empty for a line that the source lacks.
std::string snippet(const SourceLines &lines, SourcePos pos, const char *style, bool colour) {
  if (pos.line == 0 || pos.line > lines.size()) return "";
  const llvm::StringRef line = lines[pos.line - 1];
  const size_t caret = pos.column == 0 ? line.size() - line.ltrim().size()
                                       : std::min<size_t>(pos.column - 1, line.size());
  const llvm::StringRef head = line.take_front(caret), tail = line.drop_front(caret);
  const std::string before =
      (head.size() > kContext ? "..." : "") + printable(head.take_back(kContext));
  const std::string after =
      printable(tail.take_front(kContext)) + (tail.size() > kContext ? "..." : "");
  const int width = std::max(llvm::sys::unicode::columnWidthUTF8(before), 0);

  std::string number = std::to_string(pos.line);
  number.insert(0, 5 - std::min<size_t>(number.size(), 5), ' ');
  std::string text = number + " | " + before + after + "\n";
  if (style == nullptr) return text;
  return text + std::string(number.size(), ' ') + " | " + std::string(width, ' ') +
         paint("^", style, colour) + "\n";
}

std::string remarkLine(const std::string &kind, llvm::StringRef text) {
  return "      = " + kind + ": " + printable(text) + "\n";
}

std::string notesText(const SourceLines &lines, const std::vector<RelatedLine> &related) {
  std::string text;
  for (const RelatedLine &other : related) {
    const std::string quoted = snippet(lines, {other.line, 0}, nullptr, false);
    text += remarkLine("note", quoted.empty() ? relatedText(other) : other.note) + quoted;
  }
  return text;
}

std::string witnessText(const Witness &witness) {
  std::vector<std::string> parts;
  for (const auto &[name, value] : witness)
    parts.push_back(name + " " +
                    std::visit([](const auto &held) { return dumpJson(held); }, value));
  return llvm::join(parts, ", ");
}

std::string findingText(const Path &path, const SourceLines &lines, const Finding &finding,
                        bool colour) {
  std::string text = place(path, finding.pos, colour) + " " +
                     paint(severityName(finding.severity), styleOf(finding.severity), colour) +
                     ": " + printable(finding.message) + " [" + finding.rule + "]\n";
  text += snippet(lines, finding.pos, styleOf(finding.severity), colour) +
          remarkLine("cause", idOf(finding.cause));
  if (!finding.witness.empty()) text += remarkLine("witness", witnessText(finding.witness));
  text += notesText(lines, finding.related);
  if (const std::optional<Fix> &fix = finding.fix)
    text += remarkLine("fix", fix->message + (fix->safe ? "" : " (unsafe)"));
  return text + "\n";
}

/// A label names only lines, but lint or the compiler may know the column.
SourcePos positionOf(const Label &label, std::optional<Cause> cause, unsigned line) {
  for (const Finding &finding : label.findings)
    if (finding.pos.line == line && finding.cause == cause) return finding.pos;
  for (const Diagnostic &diagnostic : label.diagnostics)
    if (diagnostic.pos.line == line && diagnostic.file.empty() && diagnostic.severity == "error")
      return diagnostic.pos;
  return {line, 0};
}

std::string pointersText(const SourceLines &lines, SourcePos pos, const Pointers &pointers,
                         bool colour) {
  std::string text = snippet(lines, pos, kRed, colour);
  if (!pointers.step.empty()) text += remarkLine("step", pointers.step);
  if (pointers.element) text += remarkLine("element", elementText(*pointers.element));
  return text + notesText(lines, pointers.related);
}

std::string causeText(Cause cause, Evidence evidence) {
  return printable(idOf(cause)) +
         (evidence == Evidence::None ? "" : " (" + std::string(evidenceName(evidence)) + ")");
}

std::string valueText(double value, int digits) {
  if (std::isnan(value)) return "NaN";
  const bool isWhole = value == std::trunc(value) && std::abs(value) < 1e16;
  std::array<char, 32> text{};
  return {text.data(), std::to_chars(text.data(), text.data() + text.size(), value,
                                     std::chars_format::general, isWhole ? 16 : digits)
                           .ptr};
}

std::string bracketed(const std::vector<int64_t> &numbers) {
  std::string text;
  for (const int64_t number : numbers) text += (text.empty() ? "" : ", ") + std::to_string(number);
  return "[" + text + "]";
}

}  // namespace

std::string elementText(const WrongValue &element) {
  int digits = 5;
  while (digits < 17 && valueText(element.got, digits) == valueText(element.expected, digits))
    ++digits;
  const std::string which = element.index.empty()
                                ? element.tensor
                                : bracketed(element.index) + " of " + element.tensor + " (shape " +
                                      bracketed(element.shape) + ")";
  return which + " is " + valueText(element.got, digits) + ", and should be " +
         valueText(element.expected, digits);
}

std::string relatedText(const RelatedLine &related) {
  return (related.line == 0 ? "" : "line " + std::to_string(related.line) + ": ") + related.note;
}

std::string foldedText(const std::vector<Finding> &findings) {
  std::vector<std::string> parts;
  std::set<std::string> rules;
  for (const Finding &finding : findings)
    if (finding.isFolded() && rules.insert(finding.rule).second)
      parts.push_back(finding.rule + (finding.pos.line == 0
                                          ? ""
                                          : " (line " + std::to_string(finding.pos.line) + ")"));
  return parts.empty() ? "" : "other callers could meet " + llvm::join(parts, ", ");
}

std::string lintText(const Path &path, const std::string &source, const LintResult &result,
                     bool colour, bool verbose) {
  const SourceLines lines = splitLines(source);
  std::string text = verbose ? trailText(place(path, {}, colour), result.trail) : "";
  for (const Finding &finding : result.findings)
    if (verbose || !finding.isFolded()) text += findingText(path, lines, finding, colour);
  if (const std::string folded = foldedText(result.findings); !verbose && !folded.empty())
    text += place(path, {}, colour) + " " + paint("note", kBlue, colour) + ": " + folded +
            "; -v shows them\n\n";
  // That a kernel which does not compile is not analysed goes without saying.
  if (result.analysis != LintResult::Analysis::Complete && (result.compiles || text.empty()))
    text += place(path, {}, colour) + " the analysis is not complete: " + printable(result.reason) +
            "\n\n";
  return text;
}

Json lintJson(const Path &path, const LintResult &result, bool verbose) {
  Json json = {{"path", path.string()},
               {"compiles", result.compiles},
               {"analysis", analysisName(result.analysis)}};
  if (result.analysis != LintResult::Analysis::Complete) json["reason"] = result.reason;
  json["findings"] = result.findings;
  if (verbose) json["calls"] = result.trail;
  return json;
}

std::string labelText(const Path &path, const std::string &source, const Label &label,
                      bool colour) {
  const SourceLines lines = splitLines(source);
  const char *style = label.outcome == Outcome::Passes ? kGreen : kYellow;
  std::string text = place(path, {label.line, 0}, colour) + " " +
                     paint(std::string(outcomeName(label.outcome)),
                           isFailure(label.outcome) ? kRed : style, colour);
  if (label.rootCause) text += ", " + causeText(*label.rootCause, label.evidence);
  text += "\n";
  if (!label.summary.empty()) text += "    " + printable(label.summary) + "\n";
  if (label.summary.find(label.reason) == std::string::npos)
    text += "    not run: " + printable(label.reason) + "\n";
  if (!label.extent.empty()) text += "    what ran: " + printable(label.extent) + "\n";
  text +=
      pointersText(lines, positionOf(label, label.rootCause, label.line), label.pointers, colour);
  for (const auto &[cause, evidence, line, message, pointers] : label.otherCauses) {
    text += "    " + paint("also", kYellow, colour) +
            (line == 0 ? "" : " on line " + std::to_string(line)) + ": " +
            causeText(cause, evidence) + (message.empty() ? "" : ": " + printable(message)) + "\n" +
            pointersText(lines, positionOf(label, cause, line), pointers, colour);
  }
  return text;
}

Json labelJson(const Path &path, const Label &label) {
  Json json = {{"path", path.string()}};
  json.update(labelToJson(label));
  return json;
}

}  // namespace cutriage
