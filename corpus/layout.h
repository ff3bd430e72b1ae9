// What a kernel's place in a data set says: level_1/19_ReLU/functional_error/kernel_1.cu.
#pragma once

#include <optional>
#include <string>

#include "support/files.h"

namespace cutriage {

/// The data set's own verdict. It is for reports alone: no verdict of ours may rest on it.
enum class RecordedClass { None, CompilationError, FunctionalError, Correct };

RecordedClass recordedClass(const Path &kernel);

/// Empty for a kernel that is in no data set.
std::string taskFolderName(const Path &kernel);

/// The name of the folder that the file is in.
std::string folderName(const Path &file);

/// The folder that holds the folder of the kernel's task; empty for a kernel in no data set.
std::string levelFolder(const Path &kernel);

/// 3 for "problem" in "problem_3_kernel" or "Problem3". The last one counts.
std::optional<unsigned> numberAfter(llvm::StringRef word, llvm::StringRef text);

/// From the nearest name on the path that holds a level, as qwen_level2_run or level_1.parquet do.
std::optional<unsigned> levelInPath(const Path &file);

/// From the nearest folder above the file that is named like level_1 or level1.
std::optional<unsigned> levelOf(const Path &file);

}  // namespace cutriage
