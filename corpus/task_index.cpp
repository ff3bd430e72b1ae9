#include "corpus/task_index.h"

#include <algorithm>

#include "corpus/layout.h"
#include "corpus/solution.h"
#include "corpus/walk.h"
#include "llvm/ADT/StringRef.h"
#include "support/limits.h"

namespace cutriage {
namespace {

/// robust-kbench gives each task a folder, with the functional task under this name.
bool isNamedByFolder(const Path &path) { return path.filename() == "func_forward.py"; }

/// 19 for "19_ReLU", "task_19" and "problem_19".
std::optional<unsigned> problemOf(llvm::StringRef name) {
  if (!name.consume_front("task_")) name.consume_front("problem_");
  unsigned problem = 0;
  if (name.split('_').first.getAsInteger(10, problem)) return std::nullopt;
  return problem;
}

bool isFunctional(const TaskFile *task) { return isFunctionalTask(task->path); }

bool isTwin(const TaskFile &task, const TaskFile &other) {
  if (task.path.parent_path() != other.path.parent_path()) return false;
  if (isNamedByFolder(other.path) && !other.problem) return true;
  return task.problem && task.problem == other.problem;
}

}  // namespace

bool isFunctionalTask(const Path &file) {
  const std::string text = llvm::expectedToOptional(readFile(file, kMostSourceBytes)).value_or("");
  return text.find("module_fn") != std::string::npos ||
         text.find("forward_fn") != std::string::npos;
}

std::string nameOfTask(const Path &file) {
  return isNamedByFolder(file) || isReference(file) ? folderName(file) : file.stem().string();
}

std::vector<TaskFile> indexTasks(const Path &folder, std::vector<std::string> &problems) {
  std::vector<TaskFile> tasks;
  for (const Path path : filesUnder(folder, {".py"}, problems)) {
    const std::string name = nameOfTask(path);
    tasks.push_back({path, name, levelOf(path), problemOf(name)});
  }
  return tasks;
}

std::optional<Path> findTask(const std::vector<TaskFile> &tasks, const std::string &name,
                             std::optional<unsigned> level, bool forCandidate) {
  std::vector<const TaskFile *> matches;
  const auto select = [&](llvm::function_ref<bool(const TaskFile &)> fits) {
    if (!matches.empty()) return;
    for (const TaskFile &task : tasks)
      if (fits(task)) matches.push_back(&task);
  };
  select([&](const TaskFile &task) { return task.name == name && task.level == level; });
  // Every level has a task_19.
  if (!level || !(name.starts_with("task_") || name.starts_with("problem_")))
    select([&](const TaskFile &task) { return task.name == name; });
  if (const auto problem = problemOf(name); problem && level)
    select([&](const TaskFile &task) { return task.level == level && task.problem == problem; });
  if (forCandidate)
    select([&](const TaskFile &task) {
      return task.problem && task.problem == problemOf(name) && !task.level;
    });
  if (matches.empty()) return std::nullopt;

  std::vector<const TaskFile *> choices = matches;
  for (const TaskFile *match : matches)
    for (const TaskFile &other : tasks)
      if (isTwin(*match, other)) choices.push_back(&other);
  const auto best = std::ranges::find(choices, !forCandidate, isFunctional);
  return (best != choices.end() ? *best : matches.front())->path;
}

}  // namespace cutriage
