// The layout of KernelBench-v3 and kernelbench.com: solutions beside their task, reference.py.
#pragma once

#include <optional>
#include <vector>

#include "support/files.h"

namespace cutriage {

bool isReference(const Path &task);

/// The reference.py beside a Python file that defines a class `Model`. A file that is named as a
/// solution needs no such class, as it may be an answer that was cut off.
std::optional<Path> referenceOf(const Path &file);

/// The files that say how a reference is run, whether or not they exist.
std::vector<Path> settingsOfReference(const Path &reference);

}  // namespace cutriage
