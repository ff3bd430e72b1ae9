#include "support/embedded.h"

#include <algorithm>

#include "llvm/ADT/SmallVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Compression.h"

namespace cutriage {

llvm::Expected<Path> unpack(const EmbeddedFolder &embedded) {
  auto root = cacheFolder("embedded");
  if (!root) return root.takeError();
  const Path folder = *root / embedded.name;
  const auto isThere = [&](const EmbeddedFolder::File &file) {
    std::error_code ignored;
    return std::filesystem::file_size(folder / file.path, ignored) == file.size;
  };
  if (std::ranges::all_of(embedded.files, isThere)) return folder;

  size_t total = 0;
  for (const auto &file : embedded.files) total += file.size;
  llvm::SmallVector<uint8_t, 0> bytes;
  if (auto error =
          llvm::compression::zstd::decompress({embedded.begin, embedded.end}, bytes, total))
    return error;

  llvm::StringRef rest = llvm::toStringRef(bytes);
  for (const auto &file : embedded.files) {
    const Path path = folder / file.path;
    std::error_code reportedByTheWrite;
    std::filesystem::create_directories(path.parent_path(), reportedByTheWrite);
    if (!isThere(file))
      if (auto error = writeFileAtomically(path, rest.take_front(file.size))) return error;
    rest = rest.drop_front(file.size);
  }
  return folder;
}

}  // namespace cutriage
