#include "report/summary.h"

#include "llvm/Support/FormatVariadic.h"
#include "support/text.h"

namespace cutriage::reporting {
namespace {

using Groups = std::vector<Selection>;

/// Each with its share of `whole`.
std::string rows(const Groups &groups, size_t whole) {
  std::string text;
  for (const Selection &group : groups)
    text += llvm::formatv("  {0,-40} {1,7} {2,7:P1}\n", printable(group.name()), group.size(),
                          static_cast<double>(group.size()) / static_cast<double>(whole));
  return text;
}

std::string section(const std::string &title, const Groups &groups, size_t whole) {
  return groups.empty() ? "" : "\n" + title + "\n" + rows(groups, whole);
}

}  // namespace

std::string summaryText(const Catalog &catalog) {
  const Selection all(catalog), labelled = all.where(Facet::Label, kCurrent);
  const size_t failed = all.where(Facet::Verdict, kFails).size();
  const size_t missing = all.where(Facet::Label, kMissing).size();
  const size_t outdated = all.where(Facet::Label, kOutdated).size();
  std::string text =
      counted(all.size(), "kernel") + ": " + std::to_string(labelled.size()) + " labelled";
  if (missing != 0) text += llvm::formatv(", {0} with no label", missing);
  if (outdated != 0) text += llvm::formatv(", {0} changed since labelled", outdated);
  text += missing + outdated != 0 ? " (`cutriage triage` labels them)\n" : "\n";

  text += section("Outcomes", all.by(Facet::Outcome), labelled.size());
  text += section("Root causes of " + counted(failed, "failure"), all.by(Facet::Cause), failed);
  text += section("Evidence for those causes", all.by(Facet::Evidence), failed);
  const size_t others = labelled.size() - failed;
  text += section("Causes found in the " + counted(others, "kernel") + " not seen to fail",
                  all.by(Facet::Suspicion), others);
  const Groups misfiled = all.by(Facet::Misfiled);
  if (const size_t filed = totalSize(labelled.by(Facet::Recorded)); filed != 0)
    text += llvm::formatv("\nIn the wrong folder: {0} of {1}\n{2}", totalSize(misfiled), filed,
                          rows(misfiled, filed));
  return text;
}

}  // namespace cutriage::reporting
