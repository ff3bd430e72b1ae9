// What the command line and the files of a project say about each kernel: how it is built, and
// which of its findings count.
#pragma once

#include <memory>

#include "lint/project/baseline.h"
#include "lint/project/config.h"
#include "lint/project/nvcc_flags.h"

namespace cutriage {

/// Each wins over the config file.
struct ProjectOptions {
  Path config, compileCommands, baseline;
  std::vector<std::string> flags;  ///< nvcc's.
  /// Reads no config file that was not named, and no NOLINT comment.
  bool isolated = false;
  bool useBaseline = true;
};

struct KernelSettings {
  const Config *config = nullptr;
  const Baseline *baseline = nullptr;
  BuildFlags flags;
  bool excluded = false;
  bool obeyComments = true;

  /// Sets the severities, and drops what is turned off, silenced or accepted. Returns how many.
  size_t review(const Path &kernel, const std::string &source,
                std::vector<Finding> &findings) const;
};

/// Reads each file once, and owns what the settings point to.
class Project {
 public:
  explicit Project(ProjectOptions options) : options_(std::move(options)) {}

  llvm::Expected<KernelSettings> settingsOf(const Path &kernel);

 private:
  llvm::Expected<BuildFlags> flagsOf(const Path &kernel, const Config &config);

  ProjectOptions options_;
  std::map<Path, Config> configs_ = {{Path(), Config()}};
  std::map<Path, CompileCommands> databases_;
  std::map<Path, Baseline> baselines_;
};

}  // namespace cutriage
