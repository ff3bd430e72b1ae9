// The tables that set two sets of kernels side by side.
#include <cmath>
#include <set>

#include "report/table_parts.h"

namespace cutriage::reporting {
namespace {

/// The labelled kernels of the two sides.
struct Sides {
  Selection a, b;

  Sides where(Facet facet, std::string_view value) const {
    return {a.where(facet, value), b.where(facet, value)};
  }

  std::set<std::string> values(Facet facet) const {
    std::set<std::string> names;
    for (const Selection *side : {&a, &b})
      for (const Selection &group : side->by(facet)) names.insert(group.name());
    return names;
  }
};

Row contrast(std::string name, Cell a, Cell b) {
  const std::optional<Estimate> effect = estimateDifference(a.share, b.share);
  return {.name = std::move(name), .cells = {std::move(a), std::move(b)}, .effect = effect};
}

Row contrast(std::string name, const Sides &part, const Sides &whole) {
  return contrast(std::move(name), cellOf(part.a, whole.a.size()), cellOf(part.b, whole.b.size()));
}

Table contrastTable(std::string id, std::string title, std::string note, std::string heading) {
  return {std::move(id),   Table::Shape::Difference, std::move(title),
          std::move(note), std::move(heading),       {std::string(kSideA), std::string(kSideB)}};
}

Table comparedOverview(const Sides &all, const Sides &labelled) {
  const size_t tasksA = labelled.a.by(Facet::Task).size();
  const size_t tasksB = labelled.b.by(Facet::Task).size();
  const size_t tasks = labelled.values(Facet::Task).size();
  std::string note =
      "A pass in part counts as a pass. Intervals are 95%, and take the kernels as independent. "
      "Kernels of one task are not, so a "
      "difference that barely clears zero is weak evidence.";
  if (tasksA != tasks || tasksB != tasks)
    note += " The sets share " + std::to_string(tasksA + tasksB - tasks) + " of their " +
            std::to_string(tasks) + " tasks: a difference may come from the tasks.";
  Table table = contrastTable("overview", "Overview", note, "Share");

  const Sides passed = labelled.where(Facet::Verdict, kPasses);
  table.rows = {contrast("labelled", labelled, all), contrast("pass", passed, labelled),
                contrast("fail", labelled.where(Facet::Verdict, kFails), labelled),
                contrast("not run", labelled.where(Facet::Verdict, kNotRun), labelled)};
  if (tasks != 0)
    table.rows.push_back(contrast("tasks with a pass",
                                  Cell{{passed.a.by(Facet::Task).size(), tasksA}},
                                  Cell{{passed.b.by(Facet::Task).size(), tasksB}}));
  return table;
}

Table comparedShares(const Sides &labelled, Facet facet, const char *id, const char *title,
                     const char *heading) {
  Table table = contrastTable(id, title, "As a share of each side's labelled kernels.", heading);
  for (const std::string &value : labelled.values(facet))
    table.rows.push_back(contrast(value, labelled.where(facet, value), labelled));
  std::ranges::stable_sort(table.rows, std::greater(), [](const Row &row) {
    return row.cells[0].share.value() + row.cells[1].share.value();
  });
  return table;
}

Table comparedFailures(const Sides &labelled, Facet facet, const std::string &noun) {
  Table table = contrastTable("failures_by_" + std::string(facetName(facet)), "Failures by " + noun,
                              "As a share of the row's labelled kernels.", capitalized(noun));
  for (const std::string &value : labelled.values(facet)) {
    const Sides group = labelled.where(facet, value);
    table.rows.push_back(contrast(value, group.where(Facet::Verdict, kFails), group));
  }
  sortByName(table.rows);
  // The surest differences first: those whose interval lies farthest from zero.
  if (facet != Facet::Level)
    std::ranges::stable_sort(table.rows, std::greater(), [](const Row &row) {
      return row.effect ? std::max(row.effect->low, -row.effect->high) : -HUGE_VAL;
    });
  return table;
}

}  // namespace

std::vector<Table> comparisonTables(const Catalog &catalog) {
  const Selection kernels(catalog);
  const Sides all{kernels.where(Facet::Side, kSideA), kernels.where(Facet::Side, kSideB)};
  const Sides labelled = all.where(Facet::Label, kCurrent);
  return withoutEmpty({
      comparedOverview(all, labelled),
      comparedShares(labelled, Facet::Outcome, "outcomes", "Outcomes", "Outcome"),
      comparedShares(labelled, Facet::Family, "families", "Families of causes", "Family"),
      comparedShares(labelled, Facet::Cause, "causes", "Root causes", "Cause"),
      comparedFailures(labelled, Facet::Level, "level"),
      comparedFailures(labelled, Facet::Operator, "operator family"),
      comparedFailures(labelled, Facet::Task, "task"),
  });
}

}  // namespace cutriage::reporting
