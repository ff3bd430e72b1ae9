// The labels of inputs that are never rewritten: a table, or a folder of candidates.
#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "support/files.h"

namespace cutriage {

/// Ends the name of every side file.
inline constexpr llvm::StringLiteral kSideSuffix = ".triage.jsonl";

/// JSON Lines of {"case": key, "triage": label}. Lines are only appended, so that a killed run
/// loses none, and the last for a key counts. Thread-safe.
class SideFile {
 public:
  explicit SideFile(Path path) : path_(std::move(path)) {}

  const Path &path() const { return path_; }

  /// The label as JSON text; empty where there is none.
  llvm::Expected<std::string> read(const std::string &key);
  llvm::Error write(const std::string &key, const std::string &label);

 private:
  struct Span {
    uint64_t offset = 0, length = 0;
  };
  using Index = std::map<std::string, Span>;

  llvm::Expected<Index> scan() const;
  llvm::Error makeOwn(const std::string &key) const;

  const Path path_;
  std::mutex mutex_;
  std::optional<Index> index_;
};

}  // namespace cutriage
