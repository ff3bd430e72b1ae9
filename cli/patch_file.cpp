#include "cli/patch_file.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Format.h"
#include "report/training.h"
#include "rules/fix.h"
#include "support/diff.h"
#include "support/text.h"

namespace cutriage {
namespace {

/// In Git's quotes where it needs them. A tab ends a name that holds spaces.
std::string gitName(const std::string &name) {
  const auto isOdd = [](unsigned char c) { return c < ' ' || c == 0x7f || c == '"' || c == '\\'; };
  if (llvm::none_of(name, isOdd)) return name + "\t";
  std::string quoted = "\"";
  llvm::raw_string_ostream stream(quoted);
  for (const char c : name)
    if (isOdd(c))
      stream << llvm::format("\\%03o", c);
    else
      stream << c;
  return quoted + "\"";
}

}  // namespace

llvm::Expected<std::string> patchFileOf(const Case &kernel, const Patch &patch) {
  if (!isOwnFile(kernel))
    return failure(kernel.path, "not a file of its own; its patch is in its label");
  std::string bytes, source;
  if (auto error = readBytes(kernel).moveInto(bytes)) return error;
  if (auto error = readSource(kernel).moveInto(source)) return error;
  const std::optional<std::string> wanted = reporting::patched(source, patch.diff);
  if (!wanted) return failure(kernel.path, "its patch does not fit the file");

  const std::vector<llvm::StringRef> lines = splitLines(bytes);
  const SourcePos end{static_cast<unsigned>(lines.size()),
                      static_cast<unsigned>(lines.back().size() + 1)};
  const auto startOf = [&](size_t line) {
    return std::min(SourcePos{static_cast<unsigned>(line + 1), 1}, end);
  };
  Fix fix;
  for (const ChangedLines &change : changedLines(source, *wanted))
    fix.edits.push_back({{startOf(change.begin), startOf(change.end)}, change.text});
  Case changed = kernel;
  changed.source = applyFixes(bytes, {fix}).text;
  if (llvm::expectedToOptional(readSource(changed)) != wanted)
    return failure(kernel.path, "its patch does not fit into its fenced block");

  std::error_code code;
  const Path near = std::filesystem::proximate(kernel.path, code);
  const std::string name = code ? kernel.path : near;
  const std::string diff = unifiedDiff("", bytes, *changed.source);
  return "# " + printable(patch.message) + ": " + std::string(outcomeName(patch.outcome)) +
         "\n--- " + gitName("a/" + name) + "\n+++ " + gitName("b/" + name) + "\n" +
         diff.substr(diff.find("@@"));
}

}  // namespace cutriage
