// The formats of tables. All are read as JSON Lines, which a Python child makes of the others.
#pragma once

#include "llvm/ADT/ArrayRef.h"
#include "support/files.h"

namespace cutriage {

/// How the names of the tables that we read end.
llvm::ArrayRef<llvm::StringRef> tableEndings();
bool isTable(const Path &path);

/// A conversion adds this member to a row that it could not read, or not in full.
inline constexpr llvm::StringLiteral kProblemColumn = "cutriage_problem";

enum class TablePart {
  Rows,   ///< Every row, in at least the columns that cutriage reads.
  Tasks,  ///< At least one row for each task, maybe without its kernel.
};

/// The table itself, or a file in the cache that is made again when the table changes.
llvm::Expected<Path> tableAsLines(const Path &table, TablePart part);

}  // namespace cutriage
