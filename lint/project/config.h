// The file .cutriage.yaml. It is a stored format: keys are added, and never change their meaning.
#pragma once

#include <map>
#include <optional>

#include "rules/finding.h"
#include "support/files.h"

namespace cutriage {

struct Config {
  Path folder;                                           ///< Empty for the defaults.
  std::map<std::string, std::optional<Severity>> rules;  ///< No severity turns the rule off.
  /// Of the findings for other callers, unless `rules` has their rule.
  std::optional<Severity> otherCallers;
  std::vector<std::string> flags;    ///< nvcc's, with the architecture.
  std::vector<std::string> exclude;  ///< Globs, relative to the folder.
  Path compileCommands, baseline;
  std::vector<std::string> calls;  ///< In the form of --call.

  bool excludes(const Path &file) const;
};

/// The config file in `folder` or nearest above it; empty if there is none.
Path findConfig(Path folder);

llvm::Expected<Config> loadConfig(const Path &file);

}  // namespace cutriage
