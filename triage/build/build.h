// What building says of one kernel, and the cache that keeps it.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "label/label.h"
#include "lint/candidate/recipe.h"
#include "support/files.h"

namespace cutriage {

struct BuildTools;

struct Build {
  enum class Status {
    Built,
    CompileError,
    Unresolved,   ///< It needs a symbol that nothing defines, so it cannot be loaded.
    NoModule,     ///< It defines no Python module of the extension's name.
    Unfinished,   ///< The machine or the toolchain is at fault, as `problem` says.
    Unsupported,  ///< It cannot be built for this device, as `problem` says.
  };
  /// From the one that is most like PyTorch's own build to the least.
  enum class Method { Plain, Batch, Split, Cpu };
  Status status = Status::Built;
  std::vector<Diagnostic> diagnostics;
  std::string problem;
  Path library;  ///< Empty with a CPU build of PyTorch, which has nothing to link against.
  std::string moduleName;  ///< Empty where it has only operators.
  Method method = Method::Plain;
  std::shared_ptr<ScratchFolder> folder;  ///< Keeps a library that is not in the cache.

  /// Absent where the build gave no verdict.
  std::optional<bool> compiles() const {
    if (method == Method::Cpu || status == Status::Unfinished || status == Status::Unsupported)
      return std::nullopt;
    return status != Status::CompileError;
  }
};

/// As a label has it.
const char *nameOf(Build::Method method);

/// nvcc's builds, by the kernel's text, the flags and the toolchain. Safe from many threads and
/// processes.
class BuildCache {
 public:
  /// In `parent`, or else in the cache. It first trims the builds there of every toolchain.
  static llvm::Expected<BuildCache> open(const BuildTools &compiler, const Path &parent = {});

  std::optional<Build> find(const std::string &source, const Recipe &recipe = {}) const;
  llvm::Error store(const std::string &source, const Build &build, const Recipe &recipe = {}) const;

  /// Copies a linked library into the cache, and returns its place there.
  llvm::Expected<Path> keepLibrary(const Path &library) const;

 private:
  explicit BuildCache(Path folder) : folder_(std::move(folder)) {}
  Path folder_;
};

}  // namespace cutriage
