// The parsed headers on disk, from which the next warm process starts.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "support/files.h"

namespace clang {
class CompilerInstance;
class CompilerInvocation;
}  // namespace clang

namespace cutriage {

struct SavedHeaders {
  Path tree;                  ///< A precompiled header of Clang's.
  std::vector<Path> headers;  ///< The files that it was made from.
};

/// Names all that the parse depends on, apart from the headers' contents.
std::string keyOfParse(const clang::CompilerInvocation &invocation, const std::string &preamble);

/// Nothing unless the tree and every header are as they were when it was saved.
std::optional<SavedHeaders> findSavedHeaders(const std::string &key);

/// Saves what the instance has parsed, and removes the trees that were used least recently.
llvm::Error saveHeaders(clang::CompilerInstance &instance, const std::string &key,
                        const std::vector<Path> &headers);

/// Clang loads a saved declaration when it is first used, which each fork would do anew. This loads
/// a few from the number `next` on, and moves that past them. False once all are loaded.
bool loadMoreDeclarations(clang::CompilerInstance &instance, unsigned &next);

}  // namespace cutriage
