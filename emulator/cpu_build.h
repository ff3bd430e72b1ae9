// Builds an extension that runs without a GPU, with the warm front end in place of nvcc.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "analyzer/frontend/build_flags.h"
#include "support/process.h"

namespace cutriage {

struct CpuBuild {
  enum class Status {
    Built,
    Unsupported,  ///< Says nothing about the kernel.
    Unresolved,   ///< It would not load, as nothing defines a symbol that it uses.
    NoModule,
  } status = Status::Unsupported;
  std::string problem;
  Path library;                           ///< A Python extension.
  std::string moduleName;                 ///< Empty where it has only operators.
  std::shared_ptr<ScratchFolder> folder;  ///< The library lasts as long as this.
};

struct CpuBuildOptions {
  bool fastMath = true;
  bool needsModule = true;
  BuildFlags flags;
};

class CpuBuilder {
 public:
  /// The runner has the limits of this architecture. An error names the missing dependency.
  static llvm::Expected<std::unique_ptr<CpuBuilder>> create(
      const std::string &architecture = BuildFlags().architecture);
  virtual ~CpuBuilder() = default;

  /// Builds what the workers need, once. Thread-safe.
  virtual llvm::Error prepare() = 0;

  /// Thread-safe. An error means that the machine was at fault.
  virtual llvm::Expected<CpuBuild> build(const Path &kernel, const std::string &source,
                                         const CpuBuildOptions &options = {}) = 0;

  /// Gives a worker what it needs to load these builds. It may start before the first of them.
  virtual void equip(Command &worker) const = 0;
};

/// The exit status if the arguments ask for the emulated device; else nothing. Call it first in
/// `main`, before serveLintJobs, as it also teaches the warm front end to build.
std::optional<int> serveRunnerJobs(int argc, const char *const *argv);

}  // namespace cutriage
