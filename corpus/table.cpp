#include "corpus/table.h"

#include <fcntl.h>

#include <fstream>

#include "corpus/embedded_tasks.h"
#include "corpus/fields.h"
#include "corpus/layout.h"
#include "corpus/side_file.h"
#include "support/descriptor.h"
#include "support/limits.h"
#include "support/text.h"

namespace cutriage {
namespace {

/// A file with no kernel in its first so many lines is not read to its end.
constexpr size_t kLinesTried = 1000;

std::string taskNameOf(const Fields &fields) {
  if (std::string name = fields.text("op_name"); !name.empty()) return name;
  const auto problem = fields.count("task_id");
  return problem ? "task_" + std::to_string(*problem) : "";
}

}  // namespace

llvm::Expected<size_t> readTable(const Path &table, EmbeddedTasks *tasks,
                                 std::vector<std::string> &problems,
                                 llvm::function_ref<void(Case)> add) {
  Path lines;
  if (auto error = tableAsLines(table, TablePart::Rows).moveInto(lines)) return error;
  const auto sideFile = std::make_shared<SideFile>(table.string() + kSideSuffix.str());
  const std::optional<unsigned> level = levelInPath(table);

  std::vector<Case> held;  // Until a row shows that this is a table of kernels.
  std::vector<std::string> broken;
  size_t rows = 0, added = 0;
  bool hasCode = false;
  llvm::Error error = forEachLine(lines, [&](llvm::StringRef line, uint64_t offset, size_t number) {
    ++rows;
    auto fields =
        line.size() > kMostJsonBytes ? failure(largerThan(kMostJsonBytes)) : Fields::of(line);
    if (!fields) {
      broken.push_back("line " + std::to_string(number) + ": " +
                       llvm::toString(fields.takeError()));
      return hasCode || rows < kLinesTried;
    }
    if (const std::string problem = fields->text(kProblemColumn); !problem.empty()) {
      problems.push_back(table.string() + ": " + problem);
      if (fields->raw(kCodeColumn).empty()) return hasCode || rows < kLinesTried;
    }
    hasCode = hasCode || !fields->raw(kCodeColumn).empty();
    const std::optional<unsigned> ownLevel = fields->count("level_id");
    Case &kernel = held.emplace_back(Case{.path = table.string() + "#" + std::to_string(rows),
                                          .taskName = taskNameOf(*fields),
                                          .level = ownLevel ? ownLevel : level,
                                          .row = Row{lines, offset, line.size(), rows},
                                          .sideFile = sideFile});
    if (tasks != nullptr) kernel.taskPath = tasks->fileOf(fields->raw(kTaskColumn), kernel);
    if (hasCode) {
      added += held.size();
      for (Case &row : std::exchange(held, {})) add(std::move(row));
    }
    return hasCode || rows < kLinesTried;
  });
  if (error) return error;
  if (!hasCode && !broken.empty())
    return failure(table, "not JSON Lines, which has one object on each line: " + broken.front());
  for (const std::string &problem : broken) problems.push_back(table.string() + ": " + problem);
  return added;
}

llvm::Expected<std::string> readRow(const Row &row) {
  const Descriptor file(::open(row.file.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (!file) return failure(row.file, "cannot read", llvm::errnoAsErrorCode());
  std::string line(row.length, '\0');
  if (::pread(file.get(), line.data(), line.size(), static_cast<off_t>(row.offset)) !=
      std::ssize(line))
    return failure(row.file, "the file changed while it was being read");
  return line;
}

llvm::Error forEachLine(const Path &path,
                        llvm::function_ref<bool(llvm::StringRef, uint64_t, size_t)> visit) {
  if (std::error_code code; !std::filesystem::is_regular_file(path, code))
    return code ? failure(path, "cannot read", code)
                : failure(path, "cannot read: not a regular file");
  std::ifstream file(path, std::ios::binary);
  if (!file) return failure(path, "cannot read", llvm::errnoAsErrorCode());
  uint64_t offset = 0;
  std::string bytes;
  for (size_t number = 1; const auto length = readLine(file, bytes, kMostJsonBytes); ++number) {
    const llvm::StringRef line =
        *length > kMostJsonBytes ? llvm::StringRef(bytes) : withoutByteOrderMark(bytes).trim();
    if (!line.empty() && !visit(line, offset + (line.begin() - bytes.data()), number)) break;
    offset += *length + 1;
  }
  return file.bad() ? failure(path, "cannot read to its end") : llvm::Error::success();
}

}  // namespace cutriage
