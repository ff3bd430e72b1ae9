// Files that travel inside the binary. cutriage_embed in cmake/Embed.cmake puts them there.
#pragma once

#include <cstdint>
#include <span>

#include "support/files.h"

namespace cutriage {

struct EmbeddedFolder {
  struct File {
    const char *path;
    size_t size;
  };
  const char *name;  ///< Ends in a hash of the contents.
  std::span<const File> files;
  const uint8_t *begin, *end;  ///< The files one after another, as one Zstandard frame.
};

/// A folder in the cache that holds the files, written on first use. Safe from any number of
/// threads and processes at once.
llvm::Expected<Path> unpack(const EmbeddedFolder &embedded);

}  // namespace cutriage
