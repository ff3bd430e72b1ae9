// Labelled kernels as rows for training, each with what it should have been.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "report/stored_kernel.h"

namespace cutriage::reporting {

/// What a kernel should have been.
struct Target {
  /// "verified_fix", "partly_verified_fix", "nearest_passing", "nearest_passing_in_part",
  /// "nearest_recorded_correct" or "none".
  std::string_view kind = "none";
  std::string fixedSource;                ///< Of a fix.
  const StoredKernel *nearest = nullptr;  ///< Of the others.
  double similarity = 0;                  ///< From 0 to 1.
};

struct TrainingRow {
  const StoredKernel *kernel;
  std::string_view split;
  const StoredKernel *duplicateOf = nullptr;  ///< The first row with the same code.
  Target target;
};

/// A row for each kernel with a current label. The rows point into `kernels`.
std::vector<TrainingRow> trainingRows(const std::vector<StoredKernel> &kernels);

/// One object a line. No value is null, so that a loader can tell each column's type from any row.
/// An error names a task that cannot be read.
llvm::Expected<std::string> trainingLines(const std::vector<TrainingRow> &rows);

/// "train", "validation" or "test", for 8, 1 and 1 in 10 tasks. It depends on nothing but `task`.
std::string_view splitOf(std::string_view task);

/// Absent where the unified diff does not fit `source` exactly, or changes nothing.
std::optional<std::string> patched(std::string_view source, std::string_view diff);

}  // namespace cutriage::reporting
