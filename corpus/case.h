// One kernel to look at, whatever layout it came from.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "support/files.h"

namespace cutriage {

class SideFile;

/// Where a table's row lies in a file of JSON Lines.
struct Row {
  std::string file;  ///< The table itself, or its conversion in the cache.
  uint64_t offset = 0, length = 0;
  size_t number = 0;  ///< From 1.
};

struct Case {
  Path path;                     ///< As the user named it. A table's third row is `rows.jsonl#3`.
  std::optional<Path> infoPath;  ///< The info JSON that holds its label.
  std::string taskName;          ///< Empty where the layout names none.
  std::optional<Path> taskPath;
  std::optional<unsigned> level;
  /// A Python file with a model, which builds its own CUDA extensions.
  bool isCandidate = false;
  std::optional<Row> row;
  std::shared_ptr<SideFile> sideFile;  ///< Holds its label where it has no info JSON.
  std::optional<std::string> source;   ///< If set, it is read in place of the file.
  /// What its own build gives nvcc, where it is an extension of a candidate. Paths are relative to
  /// its folder. No case of a corpus has any.
  std::vector<std::string> nvccFlags;
};

/// The kernel as it is stored. A label's `source_sha256` is the hash of this.
llvm::Expected<std::string> readBytes(const Case &kernel);

/// The text that the lines of findings and labels refer to, which for a candidate is its Python.
/// It has LF line ends, no byte-order mark, of a chat reply only the kernel's block, and the same
/// line numbers as the file. An empty or binary file is an error, and so is an ambiguous reply.
llvm::Expected<std::string> readSource(const Case &kernel);

/// False for a row and for text in memory, which no fix can be written to.
inline bool isOwnFile(const Case &kernel) { return !kernel.row && !kernel.source; }

}  // namespace cutriage
