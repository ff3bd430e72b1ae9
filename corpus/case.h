// One kernel to look at, whatever layout it came from.
#pragma once

#include <optional>
#include <string>

#include "support/files.h"

namespace cutriage {

struct Case {
  Path path;                     ///< The kernel, as the user named it.
  std::optional<Path> infoPath;  ///< Where its label is stored.
  std::string taskName;          ///< Empty where the layout names none.
  std::optional<Path> taskPath;
};

/// The kernel's text, with LF line ends and no byte-order mark, and the same line numbers as the
/// file. An empty or binary file is an error.
llvm::Expected<std::string> readSource(const Case &kernel);

}  // namespace cutriage
