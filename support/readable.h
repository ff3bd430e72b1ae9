// What workers and compilers may read.
#pragma once

#include <vector>

#include "support/files.h"

namespace cutriage {

/// The system, the Python environment, the toolkit, the cache, and what the user has allowed.
std::vector<Path> readableByAll();

/// For the rest of this process. Thread-safe.
void allowReading(const Path &path);

/// The file's folder, and the one that its link leads to, as in a Hugging Face snapshot.
std::vector<Path> foldersOf(const Path &file);

}  // namespace cutriage
