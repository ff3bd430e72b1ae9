// The tables of one set of kernels.
#include <algorithm>
#include <map>

#include "llvm/ADT/StringExtras.h"
#include "report/table_parts.h"
#include "report/traits.h"
#include "rules/taxonomy.h"

namespace cutriage::reporting {
namespace {

using Shape = Table::Shape;
using Names = std::vector<std::string>;

Names namesOf(const std::vector<Selection> &groups) {
  Names names;
  for (const Selection &group : groups) names.push_back(group.name());
  return names;
}

/// Those of `values` that occur, in their order.
template <typename Values>
std::vector<Selection> inOrder(const Selection &kernels, Facet facet, const Values &values) {
  std::vector<Selection> groups;
  for (const std::string_view value : values)
    if (Selection group = kernels.where(facet, value); !group.empty())
      groups.push_back(std::move(group));
  return groups;
}

/// A row for each group, with its share of `whole`, and split by the table's columns.
Table filled(Table table, const std::vector<Selection> &groups, size_t whole,
             Facet columns = Facet::Label) {
  for (const Selection &group : groups) {
    Row row{.name = group.name(), .total = cellOf(group, whole)};
    for (const std::string &column : table.columns)
      row.cells.push_back(cellOf(group.where(columns, column), group.size()));
    table.rows.push_back(std::move(row));
  }
  return table;
}

Table withMeanings(Table table) {
  for (Row &row : table.rows)
    if (const TaxonomyEntry *cause = findCause(row.name)) row.note = cause->description;
  return table;
}

std::vector<Selection> byEvidence(const Selection &failed) {
  return inOrder(failed, Facet::Evidence, std::array{"proven", "witnessed", "suspected", "none"});
}

Table overview(const Selection &all) {
  const Selection labelled = all.where(Facet::Label, kCurrent);
  const Selection failed = all.where(Facet::Verdict, kFails);
  Table table{.id = "overview", .shape = Shape::Figures, .title = "Overview", .heading = "Kernels"};
  const auto add = [&](const char *name, const Selection &part, size_t whole, const char *note,
                       bool always = false) {
    if (always || !part.empty()) table.rows.push_back({name, note, cellOf(part, whole)});
  };
  add("labelled", labelled, all.size(), "of all kernels", true);
  add("no label", all.where(Facet::Label, kMissing), all.size(), "of all kernels");
  add("changed since labelled", all.where(Facet::Label, kOutdated), all.size(), "of all kernels");
  add("fail", failed, labelled.size(), "of the labelled", true);
  add("pass", all.where(Facet::Verdict, kPasses), labelled.size(), "of the labelled");
  add("pass in part", all.where(Facet::Outcome, outcomeName(Outcome::PassesInPart)),
      all.where(Facet::Verdict, kPasses).size(), "of the passes");
  add("not run", all.where(Facet::Verdict, kNotRun), labelled.size(), "of the labelled");
  add("cause proven", all.where(Facet::Evidence, "proven"), failed.size(), "of the failures");
  add("cause unknown", all.where(Facet::Cause, idOf(Cause::Unknown)), failed.size(),
      "of the failures", !failed.empty());
  const size_t correct = totalSize(all.by(Facet::Concern));
  for (const Concern concern : {Concern::Unearned, Concern::LatentBug}) {
    const std::string name(kConcerns[static_cast<size_t>(concern)]);
    add(name.c_str(), all.where(Facet::Concern, name), correct, "of those held correct");
  }
  return table;
}

Table recordedAgainstMeasured(const Selection &labelled) {
  const std::vector<Selection> classes = labelled.by(Facet::Recorded);
  return filled({.id = "recorded",
                 .shape = Shape::Matrix,
                 .title = "Recorded class against measured outcome",
                 .note = "The data set's own verdict, and what triage saw.",
                 .heading = "Recorded as",
                 .columns = namesOf(labelled.by(Facet::Outcome))},
                classes, totalSize(classes), Facet::Outcome);
}

Table causesBy(const Selection &labelled, Facet facet, const std::string &noun) {
  const Selection failed = labelled.where(Facet::Verdict, kFails);
  const std::vector<Selection> groups = failed.by(facet);
  Table table = filled({.id = "causes_by_" + std::string(facetName(facet)),
                        .shape = Shape::Matrix,
                        .title = "Causes by " + noun,
                        .note = "The failures, as a share of the row's labelled kernels, and split "
                                "by the family of their cause.",
                        .heading = capitalized(noun),
                        .columns = namesOf(failed.by(Facet::Family))},
                       groups, 0, Facet::Family);
  std::map<std::string, size_t> sizes;
  for (const Selection &group : labelled.by(facet)) sizes[group.name()] = group.size();
  for (size_t index = 0; index < groups.size(); ++index) {
    Row &row = table.rows[index];
    row.total->share.of = sizes[row.name];
    Names commonest;
    for (const Selection &cause : groups[index].by(Facet::Cause))
      if (commonest.size() < 3 && cause.name() != idOf(Cause::Unknown))
        commonest.push_back(cause.name() + " (" + std::to_string(cause.size()) + ")");
    row.note = llvm::join(commonest, ", ");
  }
  if (facet == Facet::Level) sortByName(table.rows);
  return table;
}

Table compilerMessages(const Selection &failed) {
  const std::vector<Selection> groups = failed.by(Facet::Message);
  Table table = filled({.id = "messages",
                        .shape = Shape::Ranking,
                        .title = "Compiler messages",
                        .note = "The first error of each kernel that does not build or load, "
                                "without its names and numbers; then its commonest wording.",
                        .heading = "Message"},
                       groups, totalSize(groups));
  for (size_t index = 0; index < groups.size(); ++index) {
    const auto [wording, count] = commonestWording(groups[index]);
    if (wording != groups[index].name())
      table.rows[index].note = std::string(wording) + " (" + std::to_string(count) + ")";
  }
  return table;
}

/// For each construct, a stratum for each task: hard tasks call for other constructs than easy
/// ones.
std::map<std::string, std::vector<Stratum>> strataOfConstructs(const Selection &all) {
  std::vector<Selection> tasks = all.by(Facet::Task);
  if (tasks.empty()) tasks.push_back(all);
  std::map<std::string, std::vector<Stratum>> strata;
  for (const Selection &task : tasks) {
    const Selection failing = task.where(Facet::Standing, kFails);
    const Selection correct = task.where(Facet::Standing, kCorrect);
    for (const Selection &users : task.by(Facet::Construct))
      strata[users.name()].push_back(
          {{users.where(Facet::Standing, kFails).size(), failing.size()},
           {users.where(Facet::Standing, kCorrect).size(), correct.size()}});
  }
  return strata;
}

Table constructs(const Selection &all) {
  const Selection failing = all.where(Facet::Standing, kFails);
  const Selection correct = all.where(Facet::Standing, kCorrect);
  if (correct.empty() || failing.empty())
    return filled({.id = "constructs",
                   .shape = Shape::Ranking,
                   .title = "Constructs in the failing kernels",
                   .note = "Give a correct set too, to see which of them go with failure.",
                   .heading = "Construct"},
                  failing.by(Facet::Construct), failing.size());

  Table table{.id = "constructs",
              .shape = Shape::OddsRatio,
              .title = "Constructs that go with failure",
              .note =
                  "The share of the failing and of the correct kernels that use each. The odds "
                  "ratio compares kernels of the same task: above 1, the construct goes with "
                  "failure, which does not make it the cause. Intervals are 95%.",
              .heading = "Construct",
              .columns = {"failing", "correct"}};
  auto strata = strataOfConstructs(all);
  for (const Selection &users : all.by(Facet::Construct))
    table.rows.push_back({.name = users.name(),
                          .cells = {cellOf(users.where(Facet::Standing, kFails), failing.size()),
                                    cellOf(users.where(Facet::Standing, kCorrect), correct.size())},
                          .effect = estimateOddsRatio(strata[users.name()])});
  // By the interval's lower end, so that a few kernels do not put a construct at the top.
  std::ranges::stable_sort(table.rows, std::greater(),
                           [](const Row &row) { return row.effect ? row.effect->low : 0; });
  return table;
}

Table correctBySpeedup(const Selection &all) {
  const std::vector<Selection> buckets = inOrder(all, Facet::Speedup, kSpeedups);
  return filled({.id = "correct_by_speedup",
                 .shape = Shape::Matrix,
                 .title = "Kernels held correct, by speedup",
                 .note = "Those recorded as correct or seen to pass, each under the gravest thing "
                         "found. An unearned pass does not do the work; a latent bug is an error "
                         "that the comparison missed; warnings are for other inputs, or unproven.",
                 .heading = "Speedup",
                 .columns = namesOf(inOrder(all, Facet::Concern, kConcerns))},
                buckets, totalSize(buckets), Facet::Concern);
}

}  // namespace

std::vector<Table> patternTables(const Catalog &catalog) {
  const Selection all(catalog);
  const Selection labelled = all.where(Facet::Label, kCurrent);
  const Selection failed = all.where(Facet::Verdict, kFails);
  const size_t filed = totalSize(labelled.by(Facet::Recorded));
  return withoutEmpty({
      overview(all),
      withMeanings(filled({"causes", Shape::Ranking, "Root causes",
                           "Of the kernels that fail, by the strength of the evidence.", "Cause",
                           namesOf(byEvidence(failed))},
                          failed.by(Facet::Cause), failed.size(), Facet::Evidence)),
      filled({"outcomes", Shape::Ranking, "Outcomes", "Of the labelled kernels.", "Outcome"},
             all.by(Facet::Outcome), labelled.size()),
      filled({"evidence", Shape::Ranking, "Strength of evidence",
              "Proven: the toolchain said so, or one change made the kernel pass. Witnessed: a "
              "concrete thread, index or input. Suspected: a pattern.",
              "Evidence"},
             byEvidence(failed), failed.size()),
      recordedAgainstMeasured(labelled),
      filled({"misfiled", Shape::Ranking, "In the wrong folder",
              "Kernels whose outcome contradicts their recorded class.", "Recorded -> measured"},
             all.by(Facet::Misfiled), filed),
      causesBy(labelled, Facet::Level, "level"),
      causesBy(labelled, Facet::Operator, "operator family"),
      causesBy(labelled, Facet::Task, "task"),
      compilerMessages(failed),
      constructs(all),
      correctBySpeedup(all),
      withMeanings(filled({"latent_causes", Shape::Ranking, "Found in the kernels held correct",
                           "Errors and warnings. A kernel may have several.", "Cause"},
                          all.by(Facet::Latent), totalSize(all.by(Facet::Concern)))),
      withMeanings(filled({"not_run_causes", Shape::Ranking, "Found in the kernels not run",
                           "By lint alone.", "Cause"},
                          all.where(Facet::Verdict, kNotRun).by(Facet::Suspicion),
                          all.where(Facet::Verdict, kNotRun).size())),
  });
}

}  // namespace cutriage::reporting
