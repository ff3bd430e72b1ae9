#include "rules/fix.h"

#include <algorithm>
#include <optional>

#include "llvm/ADT/StringExtras.h"
#include "support/text.h"

namespace cutriage {
namespace {

struct Splice {
  size_t begin, end;
  std::string text;
};

using Splices = std::vector<Splice>;

std::optional<Splices> locate(const Fix &fix, llvm::StringRef source) {
  const std::vector<llvm::StringRef> lines = splitLines(source);
  const auto offsetOf = [&](SourcePos pos) -> std::optional<size_t> {
    if (pos.line == 0 || pos.line > lines.size()) return std::nullopt;
    const llvm::StringRef line = lines[pos.line - 1];
    if (pos.column == 0 || pos.column > line.size() + 1) return std::nullopt;
    return line.begin() - source.begin() + pos.column - 1;
  };
  Splices splices;
  for (const Edit &edit : fix.edits) {
    const auto begin = offsetOf(edit.range.begin), end = offsetOf(edit.range.end);
    if (!begin || !end || *end < *begin) return std::nullopt;
    splices.push_back({*begin, *end, llvm::join(splitLines(edit.text), lineEndOf(source))});
  }
  return splices;
}

bool touch(const Splices &first, const Splices &second) {
  for (const Splice &one : first)
    for (const Splice &other : second)
      if (one.begin <= other.end && other.begin <= one.end) return true;
  return false;
}

}  // namespace

FixedSource applyFixes(std::string_view source, const std::vector<Fix> &fixes) {
  FixedSource fixed;
  Splices accepted;
  for (const Fix &fix : fixes) {
    const auto splices = locate(fix, source);
    if (!splices || splices->empty() || touch(*splices, accepted)) continue;
    accepted.insert(accepted.end(), splices->begin(), splices->end());
    ++fixed.applied;
  }
  std::ranges::stable_sort(
      accepted, {}, [](const Splice &splice) { return std::pair(splice.begin, splice.end); });
  size_t done = 0;
  for (const Splice &splice : accepted) {
    if (splice.begin > done) fixed.text += source.substr(done, splice.begin - done);
    fixed.text += splice.text;
    done = std::max(done, splice.end);
  }
  fixed.text += source.substr(done);
  return fixed;
}

}  // namespace cutriage
