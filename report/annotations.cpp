#include "report/annotations.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "llvm/ADT/StringExtras.h"
#include "report/findings.h"
#include "rules/finding_json.h"
#include "rules/rule.h"
#include "support/text.h"
#include "support/toolchain.h"

namespace cutriage {
namespace {

using llvm::StringRef;

/// Relative for a file under the working folder, which is how a review names it.
Path reviewPath(const Path &path) {
  const Path absolute = std::filesystem::absolute(path).lexically_normal();
  const Path relative = absolute.lexically_relative(std::filesystem::current_path());
  return *relative.begin() == ".." ? absolute : relative;
}

std::string percentEncoded(StringRef text, llvm::function_ref<bool(char)> isPlain) {
  std::string encoded;
  for (const char c : text)
    encoded += isPlain(c) ? std::string{c} : "%" + llvm::toHex({&c, 1}, false);
  return encoded;
}

/// Both formats count characters, where a finding counts bytes.
size_t columnOf(const std::string &source, SourcePos pos) {
  const std::vector<StringRef> lines = splitLines(source);
  if (pos.line > lines.size() || pos.column == 0) return 1;
  return 1 + llvm::count_if(lines[pos.line - 1].take_front(pos.column - 1),
                            [](char c) { return (c & 0xC0) != 0x80; });
}

std::string incompleteText(const LintResult &result) {
  return "the analysis is not complete: " + result.reason;
}

/// A single brace would open a placeholder, and `table[2](0)` would be a link.
Json message(StringRef text) {
  const StringRef linkMarks = text.contains("](") ? "[]\\" : "";
  std::string escaped;
  for (const char c : text) {
    if (linkMarks.contains(c)) escaped += '\\';
    escaped.append(c == '{' || c == '}' ? 2 : 1, c);
  }
  return {{"text", escaped}};
}

Json artifact(const Path &path) {
  const Path name = reviewPath(path);
  const auto isPlain = [](char c) { return llvm::isAlnum(c) || StringRef("/-._~").contains(c); };
  const std::string uri = percentEncoded(name.native(), isPlain);
  if (name.is_absolute()) return {{"uri", "file://" + uri}};
  return {{"uri", uri}, {"uriBaseId", "%SRCROOT%"}};
}

Json region(const std::string &source, SourcePos pos) {
  if (pos.line == 0) return {{"startLine", 1}};
  return {{"startLine", pos.line}, {"startColumn", columnOf(source, pos)}};
}

Json locations(const LintedFile &file, SourcePos pos) {
  const Json place = {{"artifactLocation", artifact(file.path)},
                      {"region", region(file.source, pos)}};
  return Json::array({{{"physicalLocation", place}}});
}

Json sarifFix(const LintedFile &file, const Fix &fix) {
  Json replacements = Json::array();
  for (const auto &[range, text] : fix.edits) {
    Json deleted = region(file.source, range.begin);
    deleted["endLine"] = range.end.line;
    deleted["endColumn"] = columnOf(file.source, range.end);
    const std::string inserted = llvm::join(splitLines(text), lineEndOf(file.source));
    replacements.push_back({{"deletedRegion", deleted}, {"insertedContent", {{"text", inserted}}}});
  }
  const Json change = {{"artifactLocation", artifact(file.path)}, {"replacements", replacements}};
  return {{"description", message(fix.message)},
          {"artifactChanges", Json::array({change})},
          {"properties", {{"safe", fix.safe}}}};
}

Json sarifResult(const LintedFile &file, const Finding &finding) {
  Json result = {{"ruleId", finding.rule},
                 {"level", severityName(finding.severity)},
                 {"message", message(finding.message)},
                 {"locations", locations(file, finding.pos)},
                 {"properties", {{"cause", finding.cause}, {"witness", Json(finding)["witness"]}}}};
  if (finding.fix && !finding.fix->edits.empty())
    result["fixes"] = Json::array({sarifFix(file, *finding.fix)});
  // SARIF wants no two of them equal, which the ids ensure.
  for (const auto &[id, related] : llvm::enumerate(finding.related)) {
    Json location = locations(file, {related.line, 0}).front();
    location["id"] = id;
    location["message"] = message(related.note);
    result["relatedLocations"].push_back(std::move(location));
  }
  return result;
}

Json sarifTool() {
  Json rules = Json::array();
  for (const Rule &rule : allRules())
    rules.push_back({{"id", rule.id},
                     {"shortDescription", message(rule.summary)},
                     {"fullDescription", message(rule.why)},
                     {"help", message("Wrong:\n" + std::string(rule.wrong) + "\n\nRight:\n" +
                                      std::string(rule.right))}});
  return {{"driver", {{"name", "cutriage"}, {"version", toolVersion()}, {"rules", rules}}}};
}

std::string workflowCommand(const LintedFile &file, const Finding &finding) {
  const auto property = [](StringRef text) {
    return percentEncoded(text, [](char c) { return !StringRef("%\r\n:,").contains(c); });
  };
  std::string line = finding.severity == Severity::Note ? "notice" : severityName(finding.severity);
  line += " file=" + property(reviewPath(file.path).native());
  if (finding.pos.line != 0)
    line += ",line=" + std::to_string(finding.pos.line) +
            ",col=" + std::to_string(columnOf(file.source, finding.pos));
  std::string text = printable(finding.message);
  for (const RelatedLine &related : finding.related) text += "\n" + printable(relatedText(related));
  if (finding.fix) text += "\nfix: " + printable(finding.fix->message);
  return "::" + line + ",title=" + property(finding.rule) +
         "::" + percentEncoded(text, [](char c) { return c != '%' && c != '\n'; }) + "\n";
}

}  // namespace

std::string sarifLog(const std::vector<LintedFile> &files, bool interrupted) {
  Json results = Json::array(), notifications = Json::array();
  bool successful = !interrupted;
  for (const LintedFile &file : files) {
    for (const Finding &finding : file.result.findings)
      results.push_back(sarifResult(file, finding));
    const bool troubled = !file.result.inputProblem.empty();
    successful &= !troubled;
    if (troubled || file.result.analysis != LintResult::Analysis::Complete)
      notifications.push_back(
          {{"level", troubled ? "error" : "note"},
           {"message", message(troubled ? file.result.inputProblem : incompleteText(file.result))},
           {"locations", locations(file, {})}});
  }
  const Json invocation = {{"executionSuccessful", successful},
                           {"toolExecutionNotifications", notifications}};
  const Json run = {{"tool", sarifTool()},
                    {"invocations", Json::array({invocation})},
                    {"columnKind", "unicodeCodePoints"},
                    {"defaultEncoding", "utf-8"},
                    {"newlineSequences", {"\r\n", "\n", "\r"}},
                    {"results", results}};
  return dumpJson({{"$schema",
                    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/"
                    "sarif-schema-2.1.0.json"},
                   {"version", "2.1.0"},
                   {"runs", Json::array({run})}},
                  2) +
         "\n";
}

std::string githubAnnotations(const LintedFile &file) {
  std::string text;
  for (const Finding &finding : file.result.findings)
    if (!finding.isFolded()) text += workflowCommand(file, finding);
  if (const std::string folded = foldedText(file.result.findings); !folded.empty())
    text +=
        workflowCommand(file, {.rule = "cutriage", .severity = Severity::Note, .message = folded});
  if (file.result.analysis != LintResult::Analysis::Complete &&
      (file.result.compiles || text.empty()))
    text += workflowCommand(
        file,
        {.rule = "cutriage", .severity = Severity::Note, .message = incompleteText(file.result)});
  return text;
}

}  // namespace cutriage
