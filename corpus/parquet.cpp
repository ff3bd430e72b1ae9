#include "corpus/parquet.h"

#include "corpus/python.h"
#include "support/cache.h"
#include "support/toolchain.h"

namespace cutriage {

namespace fs = std::filesystem;

bool isParquet(const Path &path) {
  return llvm::StringRef(path.native()).ends_with_insensitive(".parquet");
}

llvm::Expected<Path> parquetAsLines(const Path &table, ParquetPart part) {
  std::error_code code;
  const Path real = fs::canonical(table, code);
  if (code) return failure(table, "cannot read", code);
  if (!fs::is_regular_file(real, code)) return failure(table, "cannot read: not a regular file");
  const std::string mode = part == ParquetPart::Rows ? "rows" : "tasks";
  auto folder = cacheFolder("tables/" + sha256(real.string() + mode));
  if (!folder) return folder.takeError();
  const Path version = *folder / (fileStamp(real) + "-" + toolVersion());
  const Path lines = version / "rows.jsonl";
  const auto convert = [&]() -> llvm::Error {
    for (const Path &older : fs::directory_iterator(*folder, code))
      if (older != version) fs::remove_all(older, code);
    if (auto error = runPythonModule("table", {mode, real, lines}).takeError())
      return failure(table, "cannot read as Parquet: " + llvm::toString(std::move(error)));
    for (const Path &partial : fs::directory_iterator(version, code))
      if (partial.stem() == "." + lines.filename().string()) fs::remove(partial, code);
    return llvm::Error::success();
  };
  if (auto error = keepFilled(version, convert)) return error;
  return lines;
}

llvm::Error writeParquet(const Path &lines, const Path &table) {
  auto scratch = ScratchFolder::create();
  if (!scratch) return scratch.takeError();
  const Path made = scratch->path() / "rows.parquet";
  if (auto error = runPythonModule("table", {"write", fs::absolute(lines), made}).takeError())
    return failure(table, "cannot write as Parquet: " + llvm::toString(std::move(error)));
  auto bytes = readFile(made);
  if (!bytes) return bytes.takeError();
  return writeFileAtomically(table, *bytes);
}

}  // namespace cutriage
