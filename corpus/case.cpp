#include "corpus/case.h"

#include "llvm/ADT/StringExtras.h"
#include "support/text.h"

namespace cutriage {

llvm::Expected<std::string> readSource(const Case &kernel) {
  auto bytes = readFile(kernel.path);
  if (!bytes) return bytes;
  if (bytes->find('\0') != std::string::npos)
    return failure(
        kernel.path,
        "the file is binary or UTF-16, as it holds NUL bytes; CUDA source must be UTF-8");
  if (withoutByteOrderMark(*bytes).trim().empty()) return failure(kernel.path, "the file is empty");
  return llvm::join(splitLines(*bytes), "\n");
}

}  // namespace cutriage
