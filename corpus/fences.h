// The fenced blocks of a Markdown text, which may turn out to be plain source code.
#pragma once

#include <vector>

#include "llvm/ADT/StringRef.h"

namespace cutriage {

enum class SourceLanguage { Cuda, Python };

/// A run of three or more backticks or tildes at the start or the end of a line.
struct FencedBlock {
  size_t begin = 0;  ///< With the blanks before it.
  size_t end = 0;    ///< After its line.
  size_t indent = 0;
  llvm::StringRef marks;
  llvm::StringRef tag;  ///< The word after it, such as "cuda".
};

/// The fences of a text with LF line ends. One inside a comment or a string of `language` is none.
std::vector<FencedBlock> fencesOf(llvm::StringRef text, SourceLanguage language);

}  // namespace cutriage
