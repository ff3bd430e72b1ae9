// What one file's build adds to a warm state after its headers have been parsed.
#pragma once

#include <string>
#include <vector>

#include "support/files.h"

namespace clang {
class Preprocessor;
class SourceLocation;
}  // namespace clang

namespace cutriage {

struct Additions {
  std::vector<std::string> flags;          ///< As BuildFlags::preprocessor.
  std::vector<std::string> searchOnly;     ///< As in BuildFlags.
  std::vector<std::string> leadingMacros;  ///< The names that the file defines before its includes.

  bool empty() const { return flags.empty() && searchOnly.empty() && leadingMacros.empty(); }
  std::string encode() const;
  static Additions decode(llvm::StringRef text);
};

/// "N" for -DN=1, -DN(x)=x and -UN; empty for any other flag.
llvm::StringRef macroOfFlag(llvm::StringRef flag);

/// The folder of -I, -isystem or -idirafter; empty for any other flag.
llvm::StringRef folderOfFlag(llvm::StringRef flag);

/// Those that could have changed the meaning of `headers`, which the preprocessor has read.
Additions clashesWith(clang::Preprocessor &preprocessor, const std::vector<Path> &headers,
                      const Additions &additions);

/// Has the preprocessor search the folders, and read the macros before its next token.
void applyAdditions(clang::Preprocessor &preprocessor, clang::SourceLocation place,
                    const Additions &additions);

}  // namespace cutriage
