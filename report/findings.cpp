#include "report/findings.h"

#include <nlohmann/json.hpp>

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Unicode.h"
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

std::string snippet(llvm::StringRef line, const Finding &finding, bool colour) {
  const size_t caret = std::min<size_t>(std::max(finding.pos.column, 1U) - 1, line.size());
  const llvm::StringRef head = line.take_front(caret), tail = line.drop_front(caret);
  const std::string before =
      (head.size() > kContext ? "..." : "") + printable(head.take_back(kContext));
  const std::string after =
      printable(tail.take_front(kContext)) + (tail.size() > kContext ? "..." : "");
  const int width = std::max(llvm::sys::unicode::columnWidthUTF8(before), 0);

  std::string number = std::to_string(finding.pos.line);
  number.insert(0, 5 - std::min<size_t>(number.size(), 5), ' ');
  return number + " | " + before + after + "\n" + std::string(number.size(), ' ') + " | " +
         std::string(width, ' ') + paint("^", styleOf(finding.severity), colour) + "\n";
}

std::string witnessText(const Witness &witness) {
  std::vector<std::string> parts;
  for (const auto &[name, value] : witness)
    parts.push_back(name + " " +
                    std::visit([](const auto &held) { return dumpJson(held); }, value));
  return llvm::join(parts, ", ");
}

std::string findingText(const Path &path, const std::vector<llvm::StringRef> &lines,
                        const Finding &finding, bool colour) {
  std::string text = place(path, finding.pos, colour) + " " +
                     paint(severityName(finding.severity), styleOf(finding.severity), colour) +
                     ": " + printable(finding.message) + " [" + finding.rule + "]\n";
  if (finding.pos.line != 0 && finding.pos.line <= lines.size())
    text += snippet(lines[finding.pos.line - 1], finding, colour);
  text += "      = cause: " + idOf(finding.cause) + "\n";
  if (!finding.witness.empty())
    text += "      = witness: " + printable(witnessText(finding.witness)) + "\n";
  if (const std::optional<Fix> &fix = finding.fix)
    text += "      = fix: " + printable(fix->message) + (fix->safe ? "\n" : " (unsafe)\n");
  return text + "\n";
}

std::string shortened(llvm::StringRef text, size_t most) {
  return printable(text.take_front(most)) + (text.size() > most ? "..." : "");
}

std::string quotedLine(const std::string &source, unsigned line) {
  const std::vector<llvm::StringRef> lines = splitLines(source);
  if (line == 0 || line > lines.size()) return "";
  return "  line " + std::to_string(line) + ": " + shortened(lines[line - 1].trim(), 160) + "\n";
}

/// Warnings would only distract from an error.
std::string findingsFeedback(const std::string &source, const std::vector<Finding> &findings) {
  constexpr size_t kMostFindings = 3;
  const auto isError = [](const Finding &finding) { return finding.severity == Severity::Error; };
  const Severity shown = llvm::any_of(findings, isError) ? Severity::Error : Severity::Warning;
  std::string text;
  size_t count = 0;
  for (const Finding &finding : findings) {
    if (finding.severity != shown || ++count > kMostFindings) continue;
    text += severityName(shown) + (": " + shortened(finding.message, 400)) + " [" + finding.rule +
            "]\n" + quotedLine(source, finding.pos.line);
    if (finding.fix) text += "  fix: " + shortened(finding.fix->message, 200) + "\n";
  }
  if (count > kMostFindings) text += "and " + std::to_string(count - kMostFindings) + " more\n";
  return text;
}

}  // namespace

std::string lintText(const Path &path, const std::string &source, const LintResult &result,
                     bool colour) {
  const std::vector<llvm::StringRef> lines = splitLines(source);
  std::string text;
  for (const Finding &finding : result.findings) text += findingText(path, lines, finding, colour);
  // That a kernel which does not compile is not analysed goes without saying.
  if (result.analysis != LintResult::Analysis::Complete && (result.compiles || text.empty()))
    text += place(path, {}, colour) + " the analysis is not complete: " + printable(result.reason) +
            "\n\n";
  return text;
}

Json lintJson(const Path &path, const LintResult &result) {
  Json json = {{"path", path.string()},
               {"compiles", result.compiles},
               {"analysis", analysisName(result.analysis)}};
  if (result.analysis != LintResult::Analysis::Complete) json["reason"] = result.reason;
  json["findings"] = result.findings;
  return json;
}

std::string labelText(const Path &path, const Label &label, bool colour) {
  const char *style = label.outcome == Outcome::Passes ? kGreen : kYellow;
  std::string text = place(path, {label.line, 0}, colour) + " " +
                     paint(std::string(outcomeName(label.outcome)),
                           isFailure(label.outcome) ? kRed : style, colour);
  if (label.rootCause) text += ", " + printable(idOf(*label.rootCause));
  if (label.evidence != Evidence::None)
    text += " (" + std::string(evidenceName(label.evidence)) + ")";
  text += "\n";
  if (!label.summary.empty()) text += "    " + printable(label.summary) + "\n";
  if (label.summary.find(label.reason) == std::string::npos)
    text += "    not run: " + printable(label.reason) + "\n";
  if (!label.extent.empty()) text += "    what ran: " + printable(label.extent) + "\n";
  return text;
}

Json labelJson(const Path &path, const Label &label) {
  Json json = {{"path", path.string()}};
  json.update(labelToJson(label));
  return json;
}

std::string lintFeedback(const std::string &source, const LintResult &result) {
  std::string findings = findingsFeedback(source, result.findings);
  if (!result.compiles && !findings.empty()) return "The kernel does not compile.\n" + findings;
  if (result.analysis == LintResult::Analysis::Complete) return findings;
  return findings +
         "The analysis was partial, and may have missed a bug: " + shortened(result.reason, 400) +
         "\n";
}

std::string whyNoVerdict(const Label &label) {
  if (label.outcome == Outcome::NotRun) return "it was not run: " + label.reason;
  if (isPass(label.outcome) && !label.maxDiff && !label.rootCause)
    return "none of its values could be compared";
  return "";
}

std::string labelFeedback(const std::string &source, const Label &label) {
  const std::string findings = findingsFeedback(source, label.findings);
  const std::string extent =
      label.extent.empty() ? "" : "What ran: " + shortened(label.extent, 400) + "\n";
  if (const std::string why = whyNoVerdict(label); !why.empty())
    return "This is no verdict on the kernel, as " + shortened(why, 400) + "\n" + findings + extent;
  if (!isFailure(label.outcome) && !label.rootCause) return findings + extent;
  const std::string text =
      isFailure(label.outcome)
          ? "The kernel fails (" + std::string(outcomeName(label.outcome)) + ")"
          : "The pass is not to be trusted (" + idOf(*label.rootCause) + ")";
  // The summary is often the first finding's own message.
  if (findings.find(shortened(label.summary, 400)) != std::string::npos)
    return text + ".\n" + findings + extent;
  return text + ": " + shortened(label.summary, 400) + "\n" + quotedLine(source, label.line) +
         findings + extent;
}

}  // namespace cutriage
