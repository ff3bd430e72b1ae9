#include "report/summary.h"

#include <algorithm>
#include <vector>

#include "llvm/Support/FormatVariadic.h"
#include "support/text.h"

namespace cutriage {
namespace {

/// The folder's name if the label shows that the kernel does not belong there, else null.
const char *wrongFolder(const Label &label, RecordedClass recorded) {
  const bool compiles = label.outcome == Outcome::NotRun ? label.compiles.value_or(false)
                                                         : label.outcome != Outcome::CompileError;
  switch (recorded) {
    case RecordedClass::CompilationError:
      return compiles ? "compilation_error" : nullptr;
    case RecordedClass::FunctionalError:
      return label.outcome == Outcome::CompileError || label.outcome == Outcome::Passes
                 ? "functional_error"
                 : nullptr;
    case RecordedClass::Correct:
      return isFailure(label.outcome) ? "speedup_*" : nullptr;
    case RecordedClass::None:
      break;
  }
  return nullptr;
}

size_t totalOf(const Tally &tally) {
  size_t total = 0;
  for (const auto &[name, count] : tally) total += count;
  return total;
}

/// The commonest first, each with its share of `whole`.
std::string rows(const Tally &tally, size_t whole) {
  std::vector<std::pair<std::string, size_t>> ranked(tally.begin(), tally.end());
  std::ranges::stable_sort(ranked, std::greater(), [](const auto &row) { return row.second; });
  std::string text;
  for (const auto &[name, count] : ranked)
    text += llvm::formatv("  {0,-40} {1,7} {2,7:P1}\n", printable(name), count,
                          static_cast<double>(count) / static_cast<double>(whole));
  return text;
}

std::string section(const std::string &title, const Tally &tally, size_t whole) {
  return tally.empty() ? "" : "\n" + title + "\n" + rows(tally, whole);
}

}  // namespace

void Summary::add(const Label &label, RecordedClass recorded) {
  const std::string outcome(outcomeName(label.outcome));
  ++outcomes[outcome];
  if (isFailure(label.outcome)) {
    ++causes[label.rootCause.value_or("unknown")];
    ++evidence[std::string(evidenceName(label.evidence))];
  } else if (label.rootCause) {
    ++suspectedCauses[*label.rootCause];
  }
  if (recorded != RecordedClass::None) ++filed;
  if (const char *folder = wrongFolder(label, recorded))
    ++misfiled[folder +
               (" -> " + (label.outcome == Outcome::NotRun ? "compiles, not run" : outcome))];
}

std::string summaryText(const Summary &summary) {
  const size_t labelled = totalOf(summary.outcomes), failed = totalOf(summary.causes);
  std::string text = counted(labelled + summary.unlabelled + summary.outdated, "kernel") + ": " +
                     std::to_string(labelled) + " labelled";
  if (summary.unlabelled != 0) text += llvm::formatv(", {0} with no label", summary.unlabelled);
  if (summary.outdated != 0)
    text += llvm::formatv(", {0} changed since labelled", summary.outdated);
  text += summary.unlabelled + summary.outdated != 0 ? " (`cutriage triage` labels them)\n" : "\n";

  text += section("Outcomes", summary.outcomes, labelled);
  text += section("Root causes of " + counted(failed, "failure"), summary.causes, failed);
  text += section("Evidence for those causes", summary.evidence, failed);
  text +=
      section("Causes found in the " + counted(labelled - failed, "kernel") + " not seen to fail",
              summary.suspectedCauses, labelled - failed);
  if (summary.filed != 0)
    text += llvm::formatv("\nIn the wrong folder: {0} of {1}\n{2}", totalOf(summary.misfiled),
                          summary.filed, rows(summary.misfiled, summary.filed));
  return text;
}

}  // namespace cutriage
