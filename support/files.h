// Reading, writing and naming files. Every error names the path and the cause.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "support/descriptor.h"
#include "support/error.h"

namespace cutriage {

using Path = std::filesystem::path;

/// The bytes of a regular file. A FIFO, a device, a folder or a file over the limit is an error.
llvm::Expected<std::string> readFile(const Path &path, uint64_t limit = UINT64_MAX);

/// Replaces the file in one step, through any symbolic link, and keeps its permissions.
llvm::Error writeFileAtomically(const Path &path, std::string_view bytes);

/// The size and time of a file or folder, which change when it does. Empty where there is none.
std::string fileStamp(const Path &path);

/// What can be listed of a folder, in no order: its own entries, or those at any depth.
std::vector<Path> entriesOf(const Path &folder, bool atAnyDepth = false);

/// Lower-case hex.
std::string sha256(std::string_view bytes);

/// $CUTRIAGE_CACHE, or else a folder in the user's cache. It may not exist yet.
llvm::Expected<Path> cacheRoot();
/// A private folder `name` in that. Made on demand.
llvm::Expected<Path> cacheFolder(std::string_view name);

/// A private temporary folder that is removed with the object, or after a kill by a later run.
class ScratchFolder {
 public:
  static llvm::Expected<ScratchFolder> create();
  /// One that workers can read.
  static llvm::Expected<ScratchFolder> createInCache();
  ScratchFolder(ScratchFolder &&other) noexcept;
  ScratchFolder &operator=(ScratchFolder &&other) noexcept;
  ~ScratchFolder();

  const Path &path() const { return path_; }

 private:
  ScratchFolder(Path path, Descriptor lock) : path_(std::move(path)), lock_(std::move(lock)) {}
  static llvm::Expected<ScratchFolder> createIn(const Path &parent);
  Path path_;
  Descriptor lock_;
};

}  // namespace cutriage
