// Collects the mends of one compile error. Each mend_*.cpp has those of some kinds of error.
#pragma once

#include "analyzer/repair/syntax.h"

namespace cutriage::repair {

struct Mender {
  /// The likeliest first.
  void add(const llvm::Twine &message, Edits edits);
  /// It compiles, and only the values can tell whether it is what was meant.
  void guess(const llvm::Twine &message, Edits edits);
  bool says(llvm::StringRef words) const { return llvm::StringRef(error.message).contains(words); }
  /// The n-th name or type in quotes in the message.
  llvm::StringRef quoted(unsigned n = 0) const;

  const Syntax &syntax;
  const CompileError &error;
  const size_t index;        ///< Of the token that is blamed.
  const Text word;           ///< That token.
  const Function *function;  ///< Null outside the bodies.
  std::vector<Variation> found;
};

void mendName(Mender &mender);
void mendRedefinition(Mender &mender);
void mendTypes(Mender &mender);
void mendSpace(Mender &mender);
void mendSize(Mender &mender);
void mendSyntax(Mender &mender);
/// An unknown type in `sizeof`, outside device code.
void mendSizeof(Mender &mender);
/// Code that does not suit every dtype is built for fewer.
void narrowDispatch(Mender &mender);

}  // namespace cutriage::repair
