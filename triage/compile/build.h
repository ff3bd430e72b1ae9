// What building says of one kernel, and the cache that keeps it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "support/files.h"
#include "triage/label.h"

namespace cutriage {

struct Compiler;

struct Build {
  enum class Status {
    Built,
    CompileError,
    Unresolved,  ///< It needs a symbol that nothing defines, so it cannot be loaded.
    NoModule,    ///< It defines no Python module of the extension's name.
    Unfinished,  ///< The machine or the toolchain is at fault, as `problem` says.
  };
  Status status = Status::Built;
  std::vector<Diagnostic> diagnostics;
  std::string problem;
  Path library;  ///< Empty with a CPU build of PyTorch, which has nothing to link against.
  std::string moduleName;
  bool batched = false;
};

/// Builds by the kernel's text, the flags and the toolchain. Safe from many threads and processes.
class BuildCache {
 public:
  static llvm::Expected<BuildCache> open(const Compiler &compiler);

  std::optional<Build> find(const std::string &source) const;
  llvm::Error store(const std::string &source, const Build &build) const;

  /// Copies a linked library into the cache, and returns its place there.
  llvm::Expected<Path> keepLibrary(const Path &library) const;

 private:
  explicit BuildCache(Path folder) : folder_(std::move(folder)) {}
  Path folder_;
};

}  // namespace cutriage
