#include "corpus/case.h"

#include "corpus/fields.h"
#include "corpus/table.h"
#include "llvm/ADT/StringExtras.h"
#include "support/limits.h"
#include "support/text.h"

namespace cutriage {
namespace {

/// Empties the lines outside a Markdown fence, unless the fence stands inside the code itself.
void unwrapFence(std::vector<llvm::StringRef> &lines) {
  const auto isFence = [](llvm::StringRef line) { return line.ltrim(' ').starts_with("```"); };
  const auto isCode = [](llvm::StringRef line) {
    return line.starts_with("#include") || line.starts_with("import ") || line.contains("/*") ||
           line.contains(R"(""")") || line.contains("__global__ void");
  };
  const auto open = std::ranges::find_if(lines, isFence);
  if (open == lines.end()) return;
  const auto isBlank = [](llvm::StringRef line) { return line.trim().empty(); };
  // Whoever cut the code out of an answer may have left only its closing fence.
  if (std::all_of(open + 1, lines.end(), isBlank)) *open = "";
  if (open->empty() || std::any_of(lines.begin(), open, isCode)) return;
  std::fill(std::find_if(open + 1, lines.end(), isFence), lines.end(), "");
  std::fill(lines.begin(), open + 1, "");
}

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
  if (bytes->find('\0') != std::string::npos)
    return failure(kernel.path,
                   "the file is binary or UTF-16, as it holds NUL bytes; source must be UTF-8");
  // An empty candidate is what a model answered, and gets a finding.
  if (withoutByteOrderMark(*bytes).trim().empty() && !kernel.isCandidate)
    return failure(kernel.path, kernel.row ? "the row's CUDA_Code is empty" : "the file is empty");
  std::vector<llvm::StringRef> lines = splitLines(*bytes);
  unwrapFence(lines);
  return llvm::join(lines, "\n");
}

}  // namespace cutriage
