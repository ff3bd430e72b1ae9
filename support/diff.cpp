#include "support/diff.h"

#include <algorithm>

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/Transforms/Utils/LongestCommonSequence.h"

namespace cutriage {
namespace {

using llvm::StringRef;

constexpr size_t kContext = 3;

struct Row {
  char sign;
  StringRef text;
};

/// Numbered from 0, each with its line end.
std::vector<std::pair<size_t, StringRef>> linesOf(StringRef text) {
  std::vector<std::pair<size_t, StringRef>> lines;
  for (; !text.empty(); text = text.drop_front(lines.back().second.size()))
    lines.emplace_back(lines.size(), text.take_front(text.split('\n').first.size() + 1));
  return lines;
}

std::vector<Row> align(StringRef before, StringRef after) {
  const auto old = linesOf(before), fresh = linesOf(after);
  std::vector<std::pair<size_t, size_t>> matches = {{old.size(), fresh.size()}};
  llvm::longestCommonSequence<size_t, StringRef, llvm::ArrayRef<std::pair<size_t, StringRef>>>(
      old, fresh, std::equal_to<StringRef>(),
      [&](size_t from, size_t to) { matches.emplace_back(from, to); });
  std::ranges::sort(matches);

  std::vector<Row> rows;
  size_t from = 0, to = 0;
  for (const auto &[nextFrom, nextTo] : matches) {
    while (from < nextFrom) rows.push_back({'-', old[from++].second});
    while (to < nextTo) rows.push_back({'+', fresh[to++].second});
    if (from < old.size()) rows.push_back({' ', old[from++].second});
    ++to;
  }
  return rows;
}

/// The lines of one side, which are all rows but those with the `other` sign.
std::string rangeOf(llvm::ArrayRef<Row> rows, size_t begin, size_t end, char other) {
  const auto linesUpTo = [&](size_t row) {
    return row - std::ranges::count(rows.take_front(row), other, &Row::sign);
  };
  const size_t count = linesUpTo(end) - linesUpTo(begin);
  return std::to_string(linesUpTo(begin) + (count != 0 ? 1 : 0)) + "," + std::to_string(count);
}

}  // namespace

std::vector<ChangedLines> changedLines(StringRef before, StringRef after) {
  std::vector<ChangedLines> changes;
  size_t line = 0;
  for (const auto &[sign, text] : align(before, after)) {
    if (sign != ' ' && (changes.empty() || changes.back().end != line))
      changes.push_back({line, line, ""});
    if (sign != '+') ++line;
    if (sign == '-') changes.back().end = line;
    if (sign == '+') changes.back().text += text;
  }
  return changes;
}

std::string unifiedDiff(const std::string &name, StringRef before, StringRef after) {
  if (before == after) return "";
  const std::vector<Row> rows = align(before, after);
  std::vector<std::pair<size_t, size_t>> hunks;
  for (size_t row = 0; row < rows.size(); ++row) {
    if (rows[row].sign == ' ') continue;
    const size_t begin = row - std::min(row, kContext);
    if (hunks.empty() || hunks.back().second < begin) hunks.emplace_back(begin, 0);
    hunks.back().second = std::min(rows.size(), row + 1 + kContext);
  }

  // The tab ends a name that holds spaces.
  std::string diff = "--- " + name + "\t\n+++ " + name + "\t\n";
  for (const auto &[begin, end] : hunks) {
    diff +=
        "@@ -" + rangeOf(rows, begin, end, '+') + " +" + rangeOf(rows, begin, end, '-') + " @@\n";
    for (const Row &row : llvm::ArrayRef(rows).slice(begin, end - begin)) {
      diff += row.sign + row.text.str();
      if (!row.text.ends_with("\n")) diff += "\n\\ No newline at end of file\n";
    }
  }
  return diff;
}

}  // namespace cutriage
