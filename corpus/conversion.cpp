#include "corpus/conversion.h"

#include "corpus/python.h"
#include "llvm/ADT/StringExtras.h"
#include "support/cache.h"
#include "support/toolchain.h"

namespace cutriage {
namespace {

/// Empty for a file that is no table.
llvm::StringRef tableEndingOf(const Path &path) {
  for (const llvm::StringRef ending : tableEndings())
    if (llvm::StringRef(path.native()).ends_with_insensitive(ending)) return ending;
  return "";
}

std::string formatName(llvm::StringRef ending) {
  const bool isGzipped = ending.consume_back(".gz");
  if (ending == ".parquet") return "Parquet";
  return (isGzipped ? "gzipped " : "") +
         (ending.ends_with("sv") ? ending.drop_front().upper() : "JSON Lines");
}

}  // namespace

llvm::ArrayRef<llvm::StringRef> tableEndings() {
  static constexpr llvm::StringRef kEndings[] = {".jsonl",     ".jsonl.gz", ".ndjson",
                                                 ".ndjson.gz", ".csv",      ".csv.gz",
                                                 ".tsv",       ".tsv.gz",   ".parquet"};
  return kEndings;
}

bool isTable(const Path &path) { return !tableEndingOf(path).empty(); }

llvm::Expected<Path> tableAsLines(const Path &table, TablePart part) {
  namespace fs = std::filesystem;
  const std::string ending = tableEndingOf(table).str();
  if (ending == ".jsonl" || ending == ".ndjson") return table;
  std::error_code code;
  const Path real = fs::canonical(table, code);
  if (code) return failure(table, "cannot read", code);
  if (!fs::is_regular_file(real, code)) return failure(table, "cannot read: not a regular file");
  const std::string mode = part == TablePart::Rows ? "rows" : "tasks";
  auto folder = cacheFolder("tables/" + sha256(real.string() + mode + ending));
  if (!folder) return folder.takeError();
  const Path version = *folder / (fileStamp(real) + "-" + toolVersion());
  const Path lines = version / "rows.jsonl";
  const auto convert = [&]() -> llvm::Error {
    for (const Path &older : entriesOf(*folder))
      if (older != version) fs::remove_all(older, code);
    if (auto error = runPythonModule("_tables.convert", {mode, real, lines, ending}).takeError())
      return failure(
          table, "cannot read as " + formatName(ending) + ": " + llvm::toString(std::move(error)));
    for (const Path &partial : entriesOf(version))
      if (partial.stem() == "." + lines.filename().string()) fs::remove(partial, code);
    return llvm::Error::success();
  };
  if (auto error = keepFilled(version, convert)) return error;
  return lines;
}

}  // namespace cutriage
