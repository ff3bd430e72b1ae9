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

/// From the nearest folder above the file that is named like level_1 or level1.
std::optional<unsigned> levelOf(const Path &file);

}  // namespace cutriage
