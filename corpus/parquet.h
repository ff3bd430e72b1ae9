// Writes Parquet, through Apache Arrow's Python package in a child process.
#pragma once

#include <string>

#include "support/files.h"

namespace cutriage {

bool isParquet(const Path &path);

/// Writes a file of JSON Lines, whose columns each keep one type, as Parquet, in one step.
llvm::Error writeParquet(const Path &lines, const Path &table);

}  // namespace cutriage
