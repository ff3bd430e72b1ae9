// Temporary files and folders that a later run removes if their own run is killed.
#pragma once

#include "support/files.h"

namespace cutriage {

struct Temporary {
  Path path;
  /// While it is open, no other run removes the path. A file's is for writing.
  Descriptor lock{-1};
};

/// A hidden file in the folder. Without a `lock`, the cause is in errno.
Temporary makeTemporaryFile(const Path &folder, mode_t mode);
/// A private folder in `parent`.
llvm::Expected<Temporary> makeTemporaryFolder(const Path &parent);
Path systemTemporaryFolder();

}  // namespace cutriage
