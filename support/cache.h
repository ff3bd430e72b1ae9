// Entries of the cache that show when they are damaged, and are then made again.
#pragma once

#include <optional>
#include <string>

#include "llvm/ADT/STLFunctionalExtras.h"
#include "support/files.h"

namespace cutriage {

/// A small file that starts with the hash of the rest.
llvm::Error writeChecked(const Path &path, const std::string &text);
/// Nothing if the file is missing or damaged.
std::optional<std::string> readChecked(const Path &path);

/// Calls `fill` unless each file in the folder is as an earlier call left it, by its size and time.
/// One caller fills it at a time. Others may be reading, so `fill` replaces each file in one step.
llvm::Error keepFilled(const Path &folder, llvm::function_ref<llvm::Error()> fill);

}  // namespace cutriage
