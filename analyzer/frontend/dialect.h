// The flags and headers that make Clang read a file as nvcc does in a PyTorch extension build.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analyzer/frontend/additions.h"
#include "analyzer/frontend/build_flags.h"
#include "support/toolchain.h"

namespace cutriage {

/// The value of TORCH_EXTENSION_NAME.
inline constexpr const char *kExtensionName = "cutriage_extension";

/// One warm state of the compiler.
struct CompilerSetup {
  std::vector<std::string> flags;
  std::string preamble;  ///< Parsed once, before any kernel.
};

struct SetupChoice {
  CompilerSetup shared;  ///< Serves the file unless one of `additions` would change its headers.
  Additions additions;
  std::string preambleWithMacros;  ///< For where the file's leading macros do.
};

class Dialect {
 public:
  /// Needs a CUDA toolkit. PyTorch is needed only by the files that include it.
  static llvm::Expected<Dialect> find();

  llvm::Expected<SetupChoice> choose(const Path &file, const std::string &source,
                                     const BuildFlags &build) const;

 private:
  std::vector<std::string> flags_;
  std::vector<Path> torchIncludes_;
  std::vector<std::string> extensionFlags_;
  std::string whyNoPyTorch_;
};

}  // namespace cutriage
