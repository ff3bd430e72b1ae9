// Temporary files and folders that a later run removes if their own run is killed.
#pragma once

#include "support/files.h"

namespace cutriage {

struct Temporary {
  Path path;
  Descriptor lock{
      -1};  ///< While it is open, no other run removes the path. A file's is for writing.
};

/// A hidden file in the folder. Without a `lock`, the cause is in errno.
Temporary makeTemporaryFile(const Path &folder, mode_t mode);
/// A private folder in `parent`. Without a `lock`, the cause is in errno.
Temporary makeTemporaryFolder(const Path &parent);

}  // namespace cutriage
