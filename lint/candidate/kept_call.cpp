#include "lint/candidate/kept_call.h"

#include <nlohmann/json.hpp>

#include "task/recorder.h"

namespace cutriage {
namespace {

void copyData(std::vector<TaskValue> &values, const Path &folder) {
  for (TaskValue &value : values) {
    copyData(value.items, folder);
    for (std::string *file : {&value.dataFile, &value.resultFile}) {
      if (file->empty()) continue;
      const Path copy = folder / Path(*file).filename();
      std::error_code code;
      std::filesystem::copy_file(*file, copy, std::filesystem::copy_options::skip_existing, code);
      // Without its file, a tensor's values are unknown.
      *file = code ? "" : copy.string();
    }
  }
}

}  // namespace

llvm::Expected<KeptCall> keepCall(const Path &recording, size_t extension) {
  auto recorded = recordTask(recording, nullptr);
  if (!recorded) return recorded.takeError();
  auto folder = ScratchFolder::createInCache();
  if (!folder) return folder.takeError();
  Task task = **recorded;
  copyData(task.call.arguments, folder->path());
  copyData(task.call.results, folder->path());
  return KeptCall{extension, taskToJson(task), std::make_shared<ScratchFolder>(std::move(*folder))};
}

}  // namespace cutriage
