// The sizes past which an input is refused. docs/limits.md states them.
#pragma once

#include <cstdint>
#include <iosfwd>
#include <optional>
#include <string>

#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"

namespace cutriage {

inline constexpr uint64_t kMiB = 1 << 20;
inline constexpr uint64_t kMostSourceBytes = 4 * kMiB;  ///< A kernel, a candidate or a task.
inline constexpr uint64_t kMostJsonBytes = 16 * kMiB;   ///< An info JSON, a row or a request.
inline constexpr uint64_t kMostConfigBytes = 1 * kMiB;
/// A baseline, a compilation database, or the verdicts of a run.
inline constexpr uint64_t kMostListBytes = 256 * kMiB;
inline constexpr uint64_t kMostPrintedBytes = 64 * kMiB;      ///< By a child process.
inline constexpr uint64_t kMostCompilerBytes = 12288 * kMiB;  ///< Of memory, for each process.
/// Copying or printing a parsed value recurses. Python's own parser stops here too.
inline constexpr unsigned kMostNesting = 1000;

/// "larger than the limit of 4 MiB"
std::string largerThan(uint64_t limit);
/// "nested deeper than the limit of 1000 levels"
std::string nestedTooDeep();

/// Looks only at the brackets, so the text need not be valid JSON.
llvm::Error checkJsonNesting(llvm::StringRef text);

/// As std::getline, but of a line over the limit it keeps little more than the limit. Returns the
/// length of the whole line; nothing at the end.
std::optional<uint64_t> readLine(std::istream &stream, std::string &line, uint64_t limit);

}  // namespace cutriage
