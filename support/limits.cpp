#include "support/limits.h"

#include <istream>

#include "support/error.h"

namespace cutriage {

std::string largerThan(uint64_t limit) {
  return "larger than the limit of " + std::to_string(limit / kMiB) + " MiB";
}

std::string nestedTooDeep() {
  return "nested deeper than the limit of " + std::to_string(kMostNesting) + " levels";
}

llvm::Error checkJsonNesting(llvm::StringRef text) {
  // Searching for one byte is many times faster than following the strings.
  if (text.count("[") + text.count("{") <= kMostNesting) return llvm::Error::success();
  int64_t depth = 0;
  bool inString = false;
  for (size_t index = 0; index < text.size(); ++index) {
    const char each = text[index];
    if (each == '\\') ++index;
    if (each == '"') inString = !inString;
    if (inString) continue;
    if (each == ']' || each == '}') --depth;
    if ((each == '[' || each == '{') && ++depth > kMostNesting) return failure(nestedTooDeep());
  }
  return llvm::Error::success();
}

std::optional<uint64_t> readLine(std::istream &stream, std::string &line, uint64_t limit) {
  line.clear();
  for (uint64_t length = 0;; stream.clear()) {
    char chunk[1 << 16];
    const bool metEnd = stream.getline(chunk, sizeof chunk).good();
    const size_t count = stream.gcount() - (metEnd ? 1 : 0);
    if (length <= limit) line.append(chunk, count);
    length += count;
    if (metEnd) return length;
    if (count == 0 || stream.eof() || stream.bad())
      return length != 0 ? std::optional(length) : std::nullopt;
  }
}

}  // namespace cutriage
