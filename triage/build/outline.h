// What batching must know of a kernel's text.
#pragma once

#include <set>
#include <string>
#include <vector>

namespace cutriage {

struct Outline {
  std::vector<std::string> includes;  ///< As written, such as "<vector>".
  std::string body;                   ///< The text with its #include lines blanked.
  std::set<std::string> macros;       ///< Those that it defines or undefines.
  std::set<std::string> outerNames;   ///< The identifiers outside all brackets.
  /// It means the same inside a namespace, after its includes, and leaves no state behind.
  bool batchable = true;
  /// Where its brackets do not match, `body` stops at that line and closes those that are open. An
  /// error before it is the whole text's too, so a batch can show it.
  unsigned cutAtLine = 0;
  bool endsEarly = false;     ///< It stops in the middle of a statement or a comment.
  bool dispatches = false;    ///< It uses an AT_DISPATCH macro.
  bool needsFullApi = false;  ///< It names a part of PyTorch's C++ API beyond tensors.
  /// The subscripts that loops gain by `#pragma unroll` with a number.
  double unrolledSubscripts = 0;
};

Outline outlineSource(const std::string &source);

}  // namespace cutriage
