#include "corpus/parquet.h"

#include "corpus/python.h"

namespace cutriage {

namespace fs = std::filesystem;

bool isParquet(const Path &path) {
  return llvm::StringRef(path.native()).ends_with_insensitive(".parquet");
}

llvm::Error writeParquet(const Path &lines, const Path &table) {
  auto scratch = ScratchFolder::create();
  if (!scratch) return scratch.takeError();
  const Path made = scratch->path() / "rows.parquet";
  if (auto error =
          runPythonModule("_tables.convert", {"write", fs::absolute(lines), made, ".parquet"})
              .takeError())
    return failure(table, "cannot write as Parquet: " + llvm::toString(std::move(error)));
  auto bytes = readFile(made);
  if (!bytes) return bytes.takeError();
  return writeFileAtomically(table, *bytes);
}

}  // namespace cutriage
