#include "corpus/discover.h"

#include <map>
#include <set>

#include "corpus/info.h"
#include "corpus/layout.h"
#include "corpus/task_index.h"
#include "corpus/walk.h"
#include "llvm/ADT/STLExtras.h"

namespace cutriage {
namespace {

namespace fs = std::filesystem;

llvm::Expected<std::vector<Path>> kernelsAt(const Path &path, std::vector<std::string> &problems) {
  std::error_code code;
  const bool isFolder = fs::is_directory(path, code);
  if (code) return failure(path, "cannot read", code);
  if (isFolder) {
    std::vector<Path> kernels = filesUnder(path, ".cu", problems);
    if (kernels.empty()) return failure(path, "the folder holds no .cu file");
    return kernels;
  }
  if (llvm::is_contained({".py", ".json", ".jsonl", ".parquet"}, path.extension()))
    return failure(path, "not CUDA source; give a .cu file, or a folder that holds some");
  return std::vector{path};
}

Case caseOf(const Path &path) {
  Case kernel{.path = path, .taskName = taskFolderName(path)};
  const Path info = path.parent_path() / (path.stem().string() + "_info.json");
  if (!kernel.taskName.empty() || !fileStamp(info).empty()) kernel.infoPath = info;
  // A broken info JSON is reported where its label is read or written.
  if (kernel.taskName.empty() && kernel.infoPath)
    kernel.taskName = llvm::expectedToOptional(readInfo(info)).value_or(Info{}).taskName;
  return kernel;
}

void lookUpTasks(const Path &folder, Discovery &found) {
  const std::vector<TaskFile> tasks = indexTasks(folder, found.problems);
  std::map<std::pair<std::string, std::optional<unsigned>>, std::optional<Path>> known;
  for (Case &kernel : found.cases) {
    if (kernel.taskName.empty()) kernel.taskName = kernel.path.stem();
    const auto level = levelOf(kernel.path);
    const auto [entry, isNew] = known.try_emplace({kernel.taskName, level});
    if (isNew) entry->second = findTask(tasks, kernel.taskName, level);
    kernel.taskPath = entry->second;
    if (!kernel.taskPath)
      found.problems.push_back(kernel.path.string() + ": " + folder.string() + " holds no task " +
                               kernel.taskName + ".py; going on without one");
  }
}

}  // namespace

llvm::Expected<Discovery> discover(const Inputs &inputs) {
  if (!inputs.task.empty())
    if (auto error = readFile(inputs.task).takeError()) return error;
  if (std::error_code code;
      !inputs.taskFolder.empty() && !fs::is_directory(inputs.taskFolder, code))
    return failure(inputs.taskFolder, "not a folder of tasks",
                   code ? code : std::make_error_code(std::errc::not_a_directory));

  Discovery found;
  std::set<Path> seen;
  for (const Path &path : inputs.paths) {
    auto kernels = kernelsAt(path, found.problems);
    if (!kernels) {
      found.problems.push_back(llvm::toString(kernels.takeError()));
      continue;
    }
    for (const Path &kernel : *kernels)
      if (seen.insert(fs::absolute(kernel).lexically_normal()).second)
        found.cases.push_back(caseOf(kernel));
  }

  if (!inputs.task.empty())
    for (Case &kernel : found.cases) kernel.taskPath = inputs.task;
  else if (!inputs.taskFolder.empty())
    lookUpTasks(inputs.taskFolder, found);
  return found;
}

}  // namespace cutriage
