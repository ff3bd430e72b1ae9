// The content of a report, as tables that every format shows in its own way.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "report/catalog.h"
#include "report/statistics.h"

namespace cutriage::reporting {

struct Cell {
  Share share;
  std::optional<std::vector<Tag>> filter;  ///< Gives the kernels counted; absent for tasks.
};

struct Row {
  std::string name;
  std::string note;
  std::optional<Cell> total;       ///< Absent in a contrast.
  std::vector<Cell> cells;         ///< One for each column.
  std::optional<Estimate> effect;  ///< Of a contrast, where there is enough to estimate it.
};

struct Table {
  enum class Shape {
    Figures,     ///< Totals that have nothing to do with one another.
    Ranking,     ///< Totals, which the columns split if there are any.
    Matrix,      ///< Totals, split by the columns.
    Difference,  ///< A contrast of two columns, whose effect is the second less the first.
    OddsRatio,   ///< A contrast of two columns, whose effect is an odds ratio.
  };
  std::string id;
  Shape shape;
  std::string title;
  std::string note;
  std::string heading;  ///< Of the rows' names.
  std::vector<std::string> columns;
  std::vector<Row> rows;

  bool isContrast() const { return shape == Shape::Difference || shape == Shape::OddsRatio; }
};

struct Report {
  std::string nameA, nameB;  ///< The paths; the second is empty unless two sets are compared.
  std::vector<Table> tables;
};

/// The error patterns of one set. A table with nothing to show is left out.
std::vector<Table> patternTables(const Catalog &catalog);

/// Side A against side B.
std::vector<Table> comparisonTables(const Catalog &catalog);

}  // namespace cutriage::reporting
