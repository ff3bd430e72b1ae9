// Splits an extension in a child of the warm front end: an object file of its host code, and the
// text of its device code for nvcc.
#pragma once

#include <string>
#include <vector>

#include "analyzer/frontend/compile_facts.h"
#include "analyzer/frontend/dialect.h"

namespace cutriage {

/// The device text ends with a variable of this name and a number for each kernel and variable,
/// which holds its address. The object file wants a symbol of the same name, with the name that
/// nvcc has given to that kernel or variable.
inline constexpr llvm::StringLiteral kSplitSymbol = "cutriage_symbol_";
/// The object file wants nvcc's fat binary under this name.
inline constexpr llvm::StringLiteral kSplitImage = "cutriage_image";

struct SplitJob {
  std::string path;  ///< Absolute.
  std::string source;
  std::string
      object;  ///< The file to write. Without one, the source is only read as lint reads it.
};

struct Split {
  struct Error {
    SourcePos pos;
    std::string message;
    /// No C++ compiler takes it, and nvcc would not see it in the device text.
    bool isCertain = false;
  };
  std::vector<Error> errors;  ///< With any, there is no object file.
  std::string deviceText;
  bool hasModule = false;
};

/// An error says why the extension needs a whole build, and is no verdict on it.
llvm::Expected<Split> splitExtension(const Dialect &dialect, const BuildFlags &flags,
                                     const SplitJob &job);

/// Has the headers parsed that the source will need, and does not wait for that.
void prepareSplit(const Dialect &dialect, const BuildFlags &flags, const SplitJob &job);

/// Teaches the warm front end to split. Call it before serveWarmJobs.
void addSplitJobHandler();

}  // namespace cutriage
