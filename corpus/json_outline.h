// Finds the members of a JSON object in its text, so that one can change and the rest stay as is.
#pragma once

#include <vector>

#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"

namespace cutriage {

/// Both point into the text.
struct JsonMember {
  llvm::StringRef key;  ///< With its quotes.
  llvm::StringRef value;
};

/// Checks the whole text, which must be one object. It may hold what Python writes beyond the
/// standard: NaN, Infinity, numbers of any size, lone surrogates, and strings that are not UTF-8.
llvm::Expected<std::vector<JsonMember>> outlineJsonObject(llvm::StringRef text);

/// The same members, many times faster, as it checks little more than that the brackets close.
llvm::Expected<std::vector<JsonMember>> skimJsonObject(llvm::StringRef text);

/// The items; none for any other value.
std::vector<llvm::StringRef> skimJsonArray(llvm::StringRef text);

}  // namespace cutriage
