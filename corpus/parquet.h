// Parquet, through Apache Arrow's Python package in a child process.
#pragma once

#include <string>

#include "support/files.h"

namespace cutriage {

bool isParquet(const Path &path);

enum class ParquetPart {
  Rows,   ///< Every row, in the columns that cutriage reads.
  Tasks,  ///< One row for each task, without its kernel.
};

/// A file of JSON Lines in the cache, which is made again when the table changes.
llvm::Expected<Path> parquetAsLines(const Path &table, ParquetPart part);

/// Writes a file of JSON Lines, whose columns each keep one type, as Parquet, in one step.
llvm::Error writeParquet(const Path &lines, const Path &table);

}  // namespace cutriage
