#include "corpus/embedded_tasks.h"

#include "corpus/fields.h"
#include "corpus/layout.h"
#include "corpus/side_file.h"
#include "corpus/table.h"
#include "llvm/ADT/StringExtras.h"

namespace cutriage {
namespace {

llvm::Expected<Path> keep(const std::string &text, std::string name) {
  auto folder = cacheFolder("embedded/" + sha256(text).substr(0, 24));
  if (!folder) return folder.takeError();
  // The name only makes messages easier to read.
  std::erase_if(name, [](char each) { return !llvm::isAlnum(each) && each != '_'; });
  const Path file = *folder / ((name.empty() ? "task" : name.substr(0, 120)) + ".py");
  if (llvm::expectedToOptional(readFile(file, text.size())) != text)
    if (auto error = writeFileAtomically(file, text)) return error;
  return file;
}

}  // namespace

std::optional<Path> EmbeddedTasks::fileOf(llvm::StringRef value, const Case &kernel) {
  if (!value.starts_with('"')) return std::nullopt;
  const auto [entry, isNew] = files_.try_emplace(value.str());
  if (!isNew) return entry->second;
  if (const std::string text = decodeString(value); !llvm::StringRef(text).trim().empty())
    if (auto error = keep(text, kernel.taskName).moveInto(entry->second))
      warnings_.push_back(llvm::toString(std::move(error)));
  return entry->second;
}

EmbeddedTasks::ByName EmbeddedTasks::readLevel(const Path &folder) {
  ByName tasks;
  const auto note = [&](llvm::StringRef line, uint64_t, size_t) {
    if (const auto fields = llvm::expectedToOptional(Fields::of(line))) {
      const Case named{.taskName = fields->text("op_name")};
      std::optional<Path> &task = tasks[named.taskName];
      if (!task) task = fileOf(fields->raw(kTaskColumn), named);
    }
    return true;
  };
  for (const Path &table : entriesOf(folder)) {
    if (!isTable(table) || table.native().ends_with(kSideSuffix)) continue;
    auto lines = tableAsLines(table, TablePart::Tasks);
    if (auto error = lines ? forEachLine(*lines, note) : lines.takeError())
      warnings_.push_back(llvm::toString(std::move(error)) + "; going on without its tasks");
  }
  return tasks;
}

std::optional<Path> EmbeddedTasks::inLevel(const Case &kernel) {
  const std::string folder = levelFolder(kernel.path);
  if (folder.empty()) return std::nullopt;
  const auto [level, isNew] = levels_.try_emplace(folder);
  if (isNew) level->second = readLevel(folder);
  return level->second[kernel.taskName];
}

}  // namespace cutriage
