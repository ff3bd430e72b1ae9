#include "report/pages.h"

#include <algorithm>

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "rules/rule.h"
#include "rules/taxonomy.h"
#include "support/error.h"
#include "support/text.h"

namespace cutriage {
namespace {

using llvm::formatv;
using llvm::StringRef;

constexpr const char *kGenerated = "<!-- Made by `./dev docs` from the source in rules/. -->\n";

/// A rule's text may be a raw string, with blank lines around it and an indent.
std::string block(StringRef text) {
  const std::vector<StringRef> lines = splitLines(text);
  size_t indent = StringRef::npos;
  for (const StringRef line : lines) indent = std::min(indent, line.find_first_not_of(' '));
  std::string flush;
  for (const StringRef line : lines) flush += line.substr(indent).str() + "\n";
  return StringRef(flush).trim('\n').str();
}

std::string causeLine(const TaxonomyEntry &cause) {
  return formatv("- `{0}`: {1}\n", cause.id, cause.description);
}

std::string ruleLine(const Rule &rule) {
  return formatv("- `{0}`: {1}\n", rule.id, block(rule.summary));
}

std::string rulePage(const Rule &rule) {
  std::string page = formatv(
      "# {0}\n\n{1}\n\n## Why\n\n{2}\n\n## Wrong\n\n```cuda\n{3}\n```\n\n"
      "## Right\n\n```cuda\n{4}\n```\n\n## Causes\n\n",
      rule.id, block(rule.summary), block(rule.why), block(rule.wrong), block(rule.right));
  for (const TaxonomyEntry &cause : allCauses())
    if (llvm::is_contained(rule.causes, causeNamed(cause.id))) page += causeLine(cause);
  return page;
}

std::string causePage(const TaxonomyEntry &cause) {
  std::string rules;
  for (const Rule &rule : allRules())
    if (llvm::is_contained(rule.causes, causeNamed(cause.id))) rules += ruleLine(rule);
  return formatv("# {0}\n\n{1}.\n\n## Advice\n\n{2}.\n\n{3}", cause.id, cause.description,
                 cause.advice,
                 rules.empty() ? "No lint rule reports it.\n" : "## Rules\n\n" + rules);
}

std::string familyPage(const TaxonomyEntry &family) {
  std::string page = formatv("# {0}\n\n{1}.\n\n", family.id, family.description);
  for (const TaxonomyEntry &cause : allCauses())
    if (cause.family == family.family) page += causeLine(cause);
  return page;
}

std::string ruleIndex() {
  std::string page = "# Rules\n\n| Rule | Reports |\n|---|---|\n";
  for (const Rule &rule : allRules())
    page += formatv("| [{0}]({0}.md) | {1} |\n", rule.id,
                    llvm::join(splitLines(block(rule.summary)), " "));
  return page;
}

std::string taxonomyRow(const TaxonomyEntry &cause) {
  std::vector<std::string> links;
  for (const Rule &rule : allRules())
    if (llvm::is_contained(rule.causes, causeNamed(cause.id)))
      links.push_back(formatv("[{0}](rules/{0}.md)", rule.id));
  return formatv("| `{0}` | {1} | {2} |\n", cause.id, cause.description, llvm::join(links, ", "));
}

std::string taxonomyPage() {
  std::string page =
      "# Root causes\n\nThe `cause` of a finding and the `root_cause` of a label are ids from this "
      "page, or `unknown`\nwhere the evidence does not say what is wrong. An id is never renamed. "
      "A cause with no rule is\nnot one that `lint` reports.\n";
  for (const TaxonomyEntry &family : allFamilies()) {
    page += formatv("\n## {0}\n\n{1}.\n\n| Cause | Meaning | Rules |\n|---|---|---|\n", family.id,
                    family.description);
    for (const TaxonomyEntry &cause : allCauses())
      if (cause.family == family.family) page += taxonomyRow(cause);
  }
  return page;
}

/// `explain` with no id.
std::string overview() {
  std::string page = "# Rules\n\n";
  for (const Rule &rule : allRules()) page += ruleLine(rule);
  page += "\n# Families of causes\n\n";
  for (const TaxonomyEntry &family : allFamilies()) page += causeLine(family);
  return page;
}

}  // namespace

llvm::Expected<std::string> explain(std::string_view id) {
  std::map<StringRef, std::string> pages = {{"", overview()}};
  for (const Rule &rule : allRules()) pages.emplace(rule.id, rulePage(rule));
  for (const TaxonomyEntry &cause : allCauses()) pages.emplace(cause.id, causePage(cause));
  for (const TaxonomyEntry &family : allFamilies()) pages.emplace(family.id, familyPage(family));
  if (const auto page = pages.find(id); page != pages.end()) return page->second;

  const auto distance = [&](const auto &page) {
    return page.first.ends_with(id) ? 0 : page.first.edit_distance_insensitive(id);
  };
  const auto nearest =
      std::ranges::min_element(std::next(pages.begin()), pages.end(), {}, distance);
  const std::string advice = distance(*nearest) <= id.size() / 3
                                 ? "did you mean '" + nearest->first.str() + "'?"
                                 : "`cutriage explain` lists them";
  return failure(formatv("no rule or cause is called '{0}'; {1}", id, advice).str());
}

std::map<std::string, std::string> generatedDocs() {
  std::map<std::string, std::string> docs = {{"taxonomy.md", taxonomyPage()},
                                             {"rules/README.md", ruleIndex()}};
  for (const Rule &rule : allRules()) docs[formatv("rules/{0}.md", rule.id)] = rulePage(rule);
  for (auto &[path, page] : docs) page.insert(0, kGenerated);
  return docs;
}

}  // namespace cutriage
