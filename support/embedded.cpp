#include "support/embedded.h"

#include "llvm/ADT/SmallVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Compression.h"
#include "support/cache.h"

namespace cutriage {
namespace {

llvm::Error writeFiles(const EmbeddedFolder &embedded, const Path &folder) {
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
    // A warm process starts again when one of its headers is written.
    const llvm::StringRef own = rest.take_front(file.size);
    if (llvm::expectedToOptional(readFile(path, file.size)) != own)
      if (auto error = writeFileAtomically(path, own)) return error;
    rest = rest.drop_front(file.size);
  }
  return llvm::Error::success();
}

}  // namespace

llvm::Expected<Path> unpack(const EmbeddedFolder &embedded) {
  auto root = cacheFolder("embedded");
  if (!root) return root.takeError();
  const Path folder = *root / embedded.name;
  if (auto error = keepFilled(folder, [&] { return writeFiles(embedded, folder); })) return error;
  return folder;
}

}  // namespace cutriage
