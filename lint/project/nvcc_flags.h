// Reads nvcc's command lines, one by one or from a compilation database.
#pragma once

#include <map>

#include "analyzer/frontend/build_flags.h"
#include "support/files.h"

namespace cutriage {

/// Takes from `arguments` what changes the meaning of a file. Paths are relative to `folder`.
llvm::Error addNvccFlags(BuildFlags &flags, const std::vector<std::string> &arguments,
                         const Path &folder);

class CompileCommands {
 public:
  /// `path` is compile_commands.json or its folder.
  static llvm::Expected<CompileCommands> load(Path path);

  /// A file that is not listed, such as a header, gets the flags of the nearest one that is.
  llvm::Expected<BuildFlags> flagsOf(const Path &file) const;

 private:
  struct Entry {
    Path folder;
    std::vector<std::string> arguments;
  };
  std::map<Path, Entry> entries_;
};

/// Absolute, and through the links that exist, so that one file has one name.
Path resolvedPath(const Path &path);

}  // namespace cutriage
