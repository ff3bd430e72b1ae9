// What the two kinds of report build their tables with.
#pragma once

#include <algorithm>

#include "llvm/ADT/StringExtras.h"
#include "report/tables.h"

namespace cutriage::reporting {

inline Cell cellOf(const Selection &part, size_t whole) {
  return {{part.size(), whole}, part.filter()};
}

inline std::string capitalized(const std::string &noun) {
  return llvm::toUpper(noun.front()) + noun.substr(1);
}

inline void sortByName(std::vector<Row> &rows) {
  std::ranges::sort(rows, [](const Row &left, const Row &right) {
    return llvm::StringRef(left.name).compare_numeric(right.name) < 0;
  });
}

inline std::vector<Table> withoutEmpty(std::vector<Table> tables) {
  std::erase_if(tables, [](const Table &table) { return table.rows.empty(); });
  return tables;
}

}  // namespace cutriage::reporting
