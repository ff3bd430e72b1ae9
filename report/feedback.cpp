#include "report/feedback.h"

#include "llvm/ADT/STLExtras.h"
#include "report/findings.h"
#include "rules/finding_json.h"
#include "support/text.h"

namespace cutriage {
namespace {

constexpr size_t kMostFindings = 3, kLongestMessage = 400;
/// A summary tells the symptom first and the cause last, so it must seldom be cut.
constexpr size_t kLongestSummary = 1200;

std::string shortened(llvm::StringRef text, size_t most = kLongestMessage) {
  return printable(text.take_front(most)) + (text.size() > most ? "..." : "");
}

std::string quotedLine(const std::string &source, unsigned line) {
  const std::vector<llvm::StringRef> lines = splitLines(source);
  if (line == 0 || line > lines.size()) return "";
  return "  line " + std::to_string(line) + ": " + shortened(lines[line - 1].trim(), 160) + "\n";
}

/// Without the notes that the text `told` has.
std::string pointersFeedback(const std::string &source, const Pointers &pointers,
                             llvm::StringRef told = "") {
  std::string text;
  if (!pointers.step.empty()) text += "  step: " + shortened(pointers.step) + "\n";
  if (pointers.element) text += "  element: " + shortened(elementText(*pointers.element)) + "\n";
  for (const RelatedLine &related : pointers.related) {
    const std::string quoted = quotedLine(source, related.line);
    const std::string note =
        "  note: " + (quoted.empty() ? shortened(relatedText(related)) + "\n"
                                     : shortened(related.note) + "\n  " + quoted);
    if (!told.contains(note)) text += note;
  }
  return text;
}

/// Warnings would only distract from an error.
std::vector<const Finding *> gravest(const std::vector<Finding> &findings) {
  const auto isError = [](const Finding &finding) { return finding.severity == Severity::Error; };
  const Severity shown = llvm::any_of(findings, isError) ? Severity::Error : Severity::Warning;
  std::vector<const Finding *> chosen;
  for (const Finding &finding : findings)
    if (finding.severity == shown) chosen.push_back(&finding);
  return chosen;
}

std::string findingsFeedback(const std::string &source, llvm::ArrayRef<const Finding *> findings) {
  std::string text;
  for (const Finding *finding : findings.take_front(kMostFindings)) {
    text += severityName(finding->severity) + (": " + shortened(finding->message)) + " [" +
            finding->rule + "]\n" + quotedLine(source, finding->pos.line) +
            pointersFeedback(source, {.related = finding->related});
    if (finding->fix) text += "  fix: " + shortened(finding->fix->message, 200) + "\n";
  }
  if (findings.size() > kMostFindings)
    text += "and " + std::to_string(findings.size() - kMostFindings) + " more\n";
  return text;
}

/// The other causes that add to the findings shown, and then those findings.
std::string furtherFeedback(const std::string &source, const Label &label) {
  const std::vector<const Finding *> findings = gravest(label.findings);
  const std::string told = findingsFeedback(source, findings);
  std::string text;
  for (const Explanation &other : label.otherCauses) {
    const std::string pointers = pointersFeedback(source, other.pointers, told);
    const auto tellsIt = [&](const Finding *finding) {
      return finding->cause == other.cause && finding->pos.line == other.line;
    };
    if (pointers.empty() &&
        llvm::any_of(llvm::ArrayRef(findings).take_front(kMostFindings), tellsIt))
      continue;
    const std::string_view message =
        other.message.empty() ? entryOf(other.cause).description : other.message;
    text += "Also (" + shortened(idOf(other.cause)) + ", " +
            std::string(evidenceName(other.evidence)) + "): " + shortened(message) + "\n" +
            quotedLine(source, other.line) + pointers;
  }
  return text + told + (label.extent.empty() ? "" : "What ran: " + shortened(label.extent) + "\n");
}

}  // namespace

std::string lintFeedback(const std::string &source, const LintResult &result) {
  std::string findings = findingsFeedback(source, gravest(result.findings));
  if (!result.compiles && !findings.empty()) return "The kernel does not compile.\n" + findings;
  if (result.analysis == LintResult::Analysis::Complete) return findings;
  return findings +
         "The analysis was partial, and may have missed a bug: " + shortened(result.reason) + "\n";
}

std::string whyNoVerdict(const Label &label) {
  if (label.outcome == Outcome::NotRun) return "it was not run: " + label.reason;
  if (isPass(label.outcome) && !label.maxDiff && !label.rootCause)
    return "none of its values could be compared";
  return "";
}

std::string labelFeedback(const std::string &source, const Label &label) {
  std::string further = furtherFeedback(source, label);
  if (const std::string why = whyNoVerdict(label); !why.empty())
    return "This is no verdict on the kernel, as " + shortened(why) + "\n" + further;
  if (!isFailure(label.outcome) && !label.rootCause) return further;
  const std::string verdict =
      isFailure(label.outcome)
          ? "The kernel fails (" + std::string(outcomeName(label.outcome)) + ")"
          : "The pass is not to be trusted (" + idOf(*label.rootCause) + ")";
  const std::string summary = shortened(label.summary, kLongestSummary);
  const std::string pointers = pointersFeedback(source, label.pointers, further);
  // The summary is often the first finding's own message.
  if (pointers.empty() && further.find(summary) != std::string::npos)
    return verdict + ".\n" + further;
  return verdict + ": " + summary + "\n" + quotedLine(source, label.line) + pointers + further;
}

}  // namespace cutriage
