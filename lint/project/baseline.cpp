#include "lint/project/baseline.h"

#include <nlohmann/json.hpp>
#include <set>

#include "lint/project/nvcc_flags.h"
#include "llvm/ADT/StringExtras.h"
#include "rules/blame.h"
#include "rules/finding_json.h"
#include "support/limits.h"
#include "support/text.h"

namespace cutriage {
namespace {

constexpr int kVersion = 1;

}  // namespace

llvm::Error Baseline::load() {
  auto text = readFile(file_, kMostListBytes);
  if (!text) return text.takeError();
  if (auto error = checkJsonNesting(*text)) return failure(file_, llvm::toString(std::move(error)));
  try {
    const Json json = Json::parse(*text);
    if (json.at("version").get<int>() > kVersion)
      return failure(file_, "version " + dumpJson(json.at("version")) + " needs a newer cutriage");
    for (const Json &entry : json.at("findings"))
      entries_.emplace(entry.at("path").get<std::string>(),
                       Entry{entry.at("rule"), entry.at("severity"), entry.at("code")});
  } catch (const Json::exception &error) {
    return failure(file_, std::string("not a baseline: ") + error.what());
  }
  return llvm::Error::success();
}

llvm::Error Baseline::save() const {
  Json findings = Json::array();
  for (const auto &[path, entry] : entries_)
    findings.push_back(
        {{"path", path}, {"rule", entry.rule}, {"severity", entry.severity}, {"code", entry.code}});
  return writeFileAtomically(file_,
                             dumpJson({{"version", kVersion}, {"findings", findings}}, 2) + "\n");
}

Baseline::Entry Baseline::entryOf(const Finding &finding, unsigned line,
                                  const std::string &source) {
  const std::vector<llvm::StringRef> lines = splitLines(source);
  llvm::SmallVector<llvm::StringRef> words;
  if (line != 0 && line <= lines.size()) llvm::SplitString(lines[line - 1], words);
  return {finding.rule, severityName(finding.severity), printable(llvm::join(words, " "))};
}

std::string Baseline::nameOf(const Path &kernel) const {
  const Path folder = resolvedPath(file_).parent_path();
  return printable(resolvedPath(kernel).lexically_relative(folder).string());
}

void Baseline::dropAccepted(const Path &kernel, const std::string &source,
                            std::vector<Finding> &findings) const {
  std::multiset<Entry> unused;
  for (const auto &[path, entry] : llvm::make_range(entries_.equal_range(nameOf(kernel))))
    unused.insert(entry);
  const std::multiset<Entry> all = unused;
  const auto excuses = [&](const Finding &finding) {
    const std::optional<unsigned> symptom = symptomLineOf(finding);
    return !unused.extract(entryOf(finding, finding.pos.line, source)).empty() ||
           (symptom && all.contains(entryOf(finding, *symptom, source)));
  };
  std::erase_if(findings, [&](Finding finding) {
    if (excuses(finding)) return true;
    if (!finding.isFolded()) return false;
    // It is a warning in a run that does not know the call.
    finding.severity = Severity::Warning;
    return excuses(finding);
  });
}

void Baseline::accept(const Path &kernel, const std::string &source,
                      const std::vector<Finding> &findings) {
  const std::string name = nameOf(kernel);
  entries_.erase(name);
  for (const Finding &finding : findings)
    entries_.emplace(name, entryOf(finding, finding.pos.line, source));
}

}  // namespace cutriage
