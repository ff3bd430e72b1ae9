#include "corpus/case.h"

#include "corpus/chat_reply.h"
#include "corpus/fields.h"
#include "corpus/table.h"
#include "llvm/ADT/StringExtras.h"
#include "support/limits.h"
#include "support/text.h"

namespace cutriage {
namespace {

llvm::Expected<std::string> withinLimit(const Case &kernel, std::string source) {
  if (source.size() > kMostSourceBytes) return failure(kernel.path, largerThan(kMostSourceBytes));
  return source;
}

}  // namespace

llvm::Expected<std::string> readBytes(const Case &kernel) {
  if (kernel.source) return withinLimit(kernel, *kernel.source);
  if (!kernel.row) return readFile(kernel.path, kMostSourceBytes);
  auto line = readRow(*kernel.row);
  if (!line) return line;
  auto fields = Fields::of(*line);
  if (!fields) return failure(kernel.path, llvm::toString(fields.takeError()));
  return withinLimit(kernel, fields->text(kCodeColumn));
}

llvm::Expected<std::string> readSource(const Case &kernel) {
  auto bytes = readBytes(kernel);
  if (!bytes) return bytes;
  if (bytes->starts_with("\x1f\x8b")) return failure(kernel.path, "the file is gzipped; unpack it");
  if (bytes->find('\0') != std::string::npos)
    return failure(kernel.path,
                   "the file is binary or UTF-16, as it holds NUL bytes; source must be UTF-8");
  // An empty candidate is what a model answered, and gets a finding.
  if (withoutByteOrderMark(*bytes).trim().empty() && !kernel.isCandidate)
    return failure(kernel.path, kernel.row ? "the row's CUDA_Code is empty" : "the file is empty");
  auto code = kernelInReply(llvm::join(splitLines(*bytes), "\n"),
                            kernel.isCandidate ? SourceLanguage::Python : SourceLanguage::Cuda);
  if (!code) return failure(kernel.path, llvm::toString(code.takeError()));
  return code;
}

}  // namespace cutriage
