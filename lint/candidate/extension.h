// What one call of load_inline builds, as one CUDA file with a way back to the Python's lines.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "rules/finding.h"

namespace cutriage {

struct PlacedLine {
  std::string text;
  unsigned line = 0;       ///< In the Python file.
  int shift = 0;           ///< What a column gains there.
  bool asWritten = false;  ///< No escape or format has changed it.
  std::string binds;       ///< For a line of the generated binding, the function.
};

/// The arguments of the call.
struct InlineBuild {
  unsigned line = 0;
  std::string name;
  std::vector<PlacedLine> cpp, cuda;
  std::optional<std::vector<std::string>> functions;
  std::vector<std::string> cppFlags, cudaFlags;
  bool isModule = true;
  bool implicitHeaders = true;
};

struct InlineExtension {
  InlineBuild build;
  std::vector<PlacedLine> lines;
  size_t cudaLines = 0;  ///< The first so many are nvcc's file.
  /// load_inline makes two files, one for g++. These errors arise there and not in the one file.
  std::vector<Finding> compileErrors, loadErrors;

  std::string source() const;
  /// The file that g++ gets, on the same lines; nothing unless it has code of its own beside CUDA.
  std::optional<std::string> cppAlone() const;

  /// From the one file to the Python file.
  SourcePos place(SourcePos pos) const;
  /// The same for each "line 12" in a message.
  std::string placeText(std::string_view text) const;
  /// A fix goes where the Python does not hold its lines as they are.
  Finding place(Finding finding) const;

  /// What it means that this line of the one file does not compile, if it is a generated binding.
  std::optional<Finding> bindingError(unsigned line) const;
};

InlineExtension assemble(InlineBuild build);

}  // namespace cutriage
