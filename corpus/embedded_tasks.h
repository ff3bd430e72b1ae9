// Tasks that travel with their kernels: in a row, in an info JSON, or in the level's table.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "corpus/case.h"

namespace cutriage {

/// Gives each such task a file in the cache, named by its content. A task that cannot be had adds
/// to `warnings`.
class EmbeddedTasks {
 public:
  explicit EmbeddedTasks(std::vector<std::string> &warnings) : warnings_(warnings) {}

  /// `value` is the task as JSON text. Nothing unless it is a string with something in it.
  std::optional<Path> fileOf(llvm::StringRef value, const Case &kernel);

  /// From the tables that stand beside the folder of the kernel's task.
  std::optional<Path> inLevel(const Case &kernel);

 private:
  using ByName = std::map<std::string, std::optional<Path>>;

  ByName readLevel(const Path &folder);

  std::vector<std::string> &warnings_;
  std::unordered_map<std::string, std::optional<Path>> files_;
  std::map<std::string, ByName> levels_;
};

}  // namespace cutriage
