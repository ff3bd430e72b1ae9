#include "task/recorder.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <map>
#include <mutex>
#include <nlohmann/json.hpp>
#include <vector>

#include "corpus/local_files.h"
#include "corpus/record.h"
#include "support/cache.h"
#include "support/limits.h"
#include "support/toolchain.h"
#include "task/recorder_process.h"

namespace cutriage {

namespace {

namespace fs = std::filesystem;

constexpr unsigned recordingSeconds = 300, tracingSeconds = 120;
constexpr uintmax_t cacheLimitBytes = uintmax_t{16} << 30;
constexpr size_t kMostRecordingsHeld = 1024;

/// Makes the names of the data files absolute. False if one of the files is gone.
bool locateData(std::vector<TaskValue> &values, const Path &folder) {
  bool present = true;
  for (TaskValue &value : values) {
    present &= locateData(value.items, folder);
    const auto locate = [&](std::string &file, int64_t bytes) {
      if (file.empty()) return;
      file = folder / Path(file).filename();
      std::error_code error;
      present &= fs::file_size(file, error) >= static_cast<uintmax_t>(bytes) && !error;
    };
    locate(value.dataFile, value.storageBytes);
    locate(value.resultFile, value.shape.elements() * elementBytes(value.shape.dtype));
  }
  return present;
}

/// Nothing if the recording is missing or damaged.
std::optional<Task> readRecording(const Path &folder, const Path &name = kRecordingName) {
  std::optional<std::string> text = llvm::expectedToOptional(readFile(folder / name));
  std::optional<Task> task = llvm::expectedToOptional(taskFromJson(text.value_or("")));
  if (!task) return std::nullopt;
  auto locate = [&](TaskCall &call) {
    return locateData(call.arguments, folder) && locateData(call.results, folder);
  };
  if (!locate(task->call) || !std::ranges::all_of(task->variants, locate)) return std::nullopt;
  return task;
}

/// Removes the recordings that were used longest ago until the rest fit the limit.
void trimCache(const Path &cache) {
  // Looking at every recording after each new one would take quadratic time.
  using Clock = std::chrono::steady_clock;
  static std::atomic<Clock::time_point> due;
  if (Clock::now() < due.load()) return;
  due = Clock::now() + std::chrono::seconds(30);

  std::multimap<fs::file_time_type, Path, std::greater<>> newestFirst;
  std::error_code ignored;
  for (const auto &entry : fs::directory_iterator(cache, ignored))
    newestFirst.emplace(entry.last_write_time(ignored), entry.path());
  uintmax_t total = 0;
  for (const auto &[time, folder] : newestFirst) {
    for (const auto &file : fs::directory_iterator(folder, ignored))
      if (const uintmax_t size = file.file_size(ignored); !ignored) total += size;
    if (total > cacheLimitBytes) fs::remove_all(folder, ignored);
  }
}

llvm::Expected<Path> folderFor(const std::string &digest) {
  llvm::Expected<PyTorch> torch = findPyTorch();
  if (!torch) return torch.takeError();
  llvm::Expected<Path> cache = cacheFolder("tasks");
  if (!cache) return cache.takeError();
  llvm::Expected<Path> recorder = pythonPackageFolder();
  if (!recorder) return recorder.takeError();
  return *cache / sha256(digest + torch->version + recorder->filename().string());
}

llvm::Error keepRecorded(const RecordingRequest &request, const Path &folder) {
  llvm::Error error = keepFilled(folder, [&]() -> llvm::Error {
    trimCache(folder.parent_path());
    if (llvm::Error error = makeRecording(request, folder)) return error;
    return readRecording(folder) ? llvm::Error::success() : failure("its Python left no recording");
  });
  if (!error) return error;
  return failure(request.task, "cannot record the task: " + llvm::toString(std::move(error)));
}

llvm::Expected<Task> loadOrRecord(const Path &file, const std::string &digest,
                                  const std::string &key, const Json &preparation) {
  Path folder;
  if (auto error = folderFor(key).moveInto(folder)) return error;
  if (auto error = keepRecorded({file, preparation, recordingSeconds}, folder)) return error;

  std::optional<Task> task = readRecording(folder);
  if (!task) return llvm::createStringError(file.string() + ": its Python left no recording");
  std::error_code ignored;
  fs::last_write_time(folder, fs::file_time_type::clock::now(), ignored);
  task->sha256 = digest;
  return std::move(*task);
}

struct Recording {
  std::once_flag once;
  std::shared_ptr<const Task> task;
  std::string error;
};

std::shared_ptr<Recording> recordingOf(const Path &file, const std::string &digest) {
  static std::mutex mutex;
  static std::map<std::pair<Path, std::string>, std::shared_ptr<Recording>> recordings;
  const std::scoped_lock lock(mutex);
  // A table or a server may bring any number of tasks. They stay on disk.
  if (recordings.size() > kMostRecordingsHeld) recordings.clear();
  std::shared_ptr<Recording> &recording = recordings[{file, digest}];
  if (!recording) recording = std::make_shared<Recording>();
  return recording;
}

}  // namespace

llvm::Expected<std::shared_ptr<const Task>> recordTask(const Path &file, const Json &preparation) {
  if (file.filename() == kTracedCall) {
    if (std::optional<Task> call = readRecording(file.parent_path(), file.filename()))
      return std::make_shared<const Task>(std::move(*call));
    return failure("its Python left no recording of a call");
  }
  std::string digest;
  if (llvm::Error error = taskDigest(file).moveInto(digest)) return error;
  const std::string key = digest + importsDigest(file) + dumpJson(preparation);
  const std::shared_ptr<Recording> recording = recordingOf(file, key);
  std::call_once(recording->once, [&] {
    if (llvm::Expected<Task> task = loadOrRecord(file, digest, key, preparation))
      recording->task = std::make_shared<const Task>(std::move(*task));
    else
      recording->error = llvm::toString(task.takeError());
  });
  if (!recording->task) return llvm::createStringError(recording->error);
  return recording->task;
}

llvm::Error consultReference(const Path &task, const Json &preparation, const Json &linted,
                             const TraceAnswer &answer) {
  llvm::Expected<Path> cache = cacheFolder("tasks");
  if (!cache) return cache.takeError();
  return makeRecording({task, preparation, tracingSeconds, nullptr, answer, &linted},
                       *cache / "trace");
}

llvm::Error converse(const Path &task, const Json &preparation, const Json &candidate,
                     const TraceAnswer &answer) {
  llvm::Expected<Path> cache = cacheFolder("tasks");
  if (!cache) return cache.takeError();
  llvm::Error error =
      makeRecording({task, preparation, tracingSeconds, &candidate, answer}, *cache / "trace");
  if (!error) return error;
  return failure(task,
                 "cannot trace the candidate on this task: " + llvm::toString(std::move(error)));
}

}  // namespace cutriage
