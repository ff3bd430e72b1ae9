// How a text is built, beyond what PyTorch gives every extension.
#pragma once

#include <string>
#include <vector>

#include "analyzer/frontend/build_flags.h"
#include "support/files.h"

namespace cutriage {

/// A further file of the extension, which is compiled by itself.
struct Companion {
  std::string text;
  bool isCuda = false;

  auto operator<=>(const Companion &) const = default;
};

struct Recipe {
  bool fastMath = true;
  bool needsModule = true;  ///< False where it is used through the operators that it registers.
  std::string standard;     ///< Empty for PyTorch's.
  /// The virtual architecture and the code, such as "86" and "90". Empty for the machine's.
  std::string architecture, code;
  /// Flags for nvcc, for g++ and for the linker. None holds a path, or means anything to a shell.
  std::vector<std::string> nvcc, host, link;
  std::vector<std::string> macros;  ///< -D and -U.
  std::vector<Path> includes;
  std::vector<Companion> companions;

  auto operator<=>(const Recipe &) const = default;
};

/// The folders that the flags put on the include path.
std::vector<Path> includeFolders(const BuildFlags &flags);

/// Adds the user's folders and macros.
Recipe withUserFlags(Recipe recipe, const BuildFlags &flags);

/// The #define or #undef that means the same as a -D or -U.
std::string directiveOf(const std::string &macro);

}  // namespace cutriage
