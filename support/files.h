// Reading, writing and naming files. Every error names the path and the cause.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "support/error.h"

namespace cutriage {

using Path = std::filesystem::path;

/// The bytes of a regular file. A FIFO, a device or a folder is an error.
llvm::Expected<std::string> readFile(const Path &path);

/// Replaces the file in one step, through any symbolic link, and keeps its mode.
llvm::Error writeFileAtomically(const Path &path, std::string_view bytes);

/// The size and time of a file or folder, which change when it does. Empty where there is none.
std::string fileStamp(const Path &path);

/// Lower-case hex.
std::string sha256(std::string_view bytes);

/// A private folder `name` under $CUTRIAGE_CACHE, or else under the user's cache. Made on demand.
llvm::Expected<Path> cacheFolder(std::string_view name);

/// A private temporary folder that is removed with the object.
class ScratchFolder {
 public:
  static llvm::Expected<ScratchFolder> create();
  ScratchFolder(ScratchFolder &&other) noexcept;
  ScratchFolder &operator=(ScratchFolder &&other) noexcept;
  ~ScratchFolder();

  const Path &path() const { return path_; }

 private:
  explicit ScratchFolder(Path path) : path_(std::move(path)) {}
  Path path_;
};

}  // namespace cutriage
