#include "corpus/parquet.h"

#include "corpus/python.h"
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
  const Path lines = *folder / (fileStamp(real) + "-" + toolVersion() + ".jsonl");
  if (fs::exists(lines, code)) return lines;

  if (auto error = runPythonModule("table", {mode, real, lines}).takeError())
    return failure(table, "cannot read as Parquet: " + llvm::toString(std::move(error)));
  for (const auto &older : fs::directory_iterator(*folder, code))
    if (older.path() != lines && older.path().extension() == ".jsonl") fs::remove(older, code);
  return lines;
}

llvm::Error writeParquet(const Path &lines, const Path &table) {
  if (auto error =
          runPythonModule("table", {"write", fs::absolute(lines), fs::absolute(table)}).takeError())
    return failure(table, "cannot write as Parquet: " + llvm::toString(std::move(error)));
  return llvm::Error::success();
}

}  // namespace cutriage
