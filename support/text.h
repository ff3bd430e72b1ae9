// Text that came from a kernel or its metadata.
#pragma once

#include <string>
#include <vector>

#include "llvm/ADT/StringRef.h"

namespace cutriage {

llvm::StringRef withoutByteOrderMark(llvm::StringRef text);

/// The lines as a compiler counts them, without their ends (LF, CRLF or CR). After a final line end
/// comes one empty line. They point into `text`.
std::vector<llvm::StringRef> splitLines(llvm::StringRef text);

/// The first line end in the text; LF where it has none.
llvm::StringRef lineEndOf(llvm::StringRef text);

/// Safe to show as one line of a terminal: a tab becomes spaces, and what is a control character or
/// no UTF-8 becomes an escape such as \x1b.
std::string printable(llvm::StringRef text);

/// "1 kernel", "2 kernels".
std::string counted(size_t count, llvm::StringRef noun);

}  // namespace cutriage
