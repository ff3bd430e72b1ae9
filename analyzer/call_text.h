// Calls as users write them, such as `softmax(x: bf16[rows = 1..64, 8192], dim: 1)`.
#pragma once

#include "analyzer/task.h"
#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"

namespace cutriage {

struct SizeRange {
  int64_t least = 0, most = 0;
};

struct CallPattern {
  TaskCall call;                  ///< Its entry is empty where the text names none.
  std::vector<SizeRange> ranges;  ///< In the order of the text.
};

/// The ranges take `values` in order, or else their least. An error shows the right form.
llvm::Expected<CallPattern> parseCall(llvm::StringRef text, llvm::ArrayRef<int64_t> values = {});

/// What parseCall reads back as the same call.
std::string printCall(const TaskCall &call);

/// A contiguous tensor of a written call. Nothing is known of what a reference does with it.
TaskValue writtenTensor(const std::vector<int64_t> &sizes, DType dtype);

/// The calls in the comments that start with `// cutriage:`. One may go on in the comments below.
std::vector<WrittenCall> callsInComments(llvm::StringRef source);

}  // namespace cutriage
