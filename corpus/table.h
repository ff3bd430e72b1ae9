// Tables with a kernel in each row.
#pragma once

#include <string>
#include <vector>

#include "corpus/case.h"
#include "corpus/conversion.h"
#include "llvm/ADT/STLFunctionalExtras.h"

namespace cutriage {

class EmbeddedTasks;

inline constexpr llvm::StringLiteral kCodeColumn = "CUDA_Code";
inline constexpr llvm::StringLiteral kTaskColumn = "PyTorch_Code_Functional";

/// Gives `add` a case for each row, and returns how many: none if the table has no column of code.
/// A broken row adds to `problems`. With `tasks`, a row's own task becomes its case's.
llvm::Expected<size_t> readTable(const Path &table, EmbeddedTasks *tasks,
                                 std::vector<std::string> &problems,
                                 llvm::function_ref<void(Case)> add);

llvm::Expected<std::string> readRow(const Row &row);

/// Gives each line that is not blank, with its offset and number, until `visit` returns false. One
/// line is in memory at a time, and one over kMostJsonBytes is cut off somewhere past that.
llvm::Error forEachLine(const Path &path,
                        llvm::function_ref<bool(llvm::StringRef, uint64_t, size_t)> visit);

}  // namespace cutriage
