#include "corpus/record.h"

#include <cmath>
#include <map>
#include <mutex>

#include "corpus/fields.h"
#include "corpus/info.h"
#include "corpus/run_folder.h"
#include "corpus/side_file.h"
#include "corpus/solution.h"
#include "corpus/table.h"
#include "support/limits.h"

namespace cutriage {
namespace {

std::string bucketOf(double speedup) {
  constexpr std::pair<double, const char *> kBuckets[] = {
      {10, "10x_plus"},   {5, "5x_10x"},  {2, "2x_5x"},    {1.5, "1.5x_2x"},
      {1.2, "1.2x_1.5x"}, {1, "1x_1.2x"}, {0.8, "0.8x_1x"}};
  for (const auto &[least, name] : kBuckets)
    if (speedup >= least) return std::string("speedup_") + name;
  return "speedup_below_0.8x";
}

/// 2.5 for kernel_1_native_2.5x_compile_2.3x.
std::optional<double> speedupInName(llvm::StringRef name) {
  double speedup = 0;
  if (name.split("_native_").second.split('x').first.getAsDouble(speedup)) return std::nullopt;
  return speedup;
}

llvm::Error readColumns(const Row &row, const Path &name, Record &record) {
  auto line = readRow(row);
  if (!line) return line.takeError();
  auto fields = Fields::of(*line);
  if (!fields) return failure(name, llvm::toString(fields.takeError()));
  record.name = fields->text("kernel_name");
  record.speedup = fields->number("cuda_speedup_native");
  // The rule by which the error set files its kernels.
  if (const auto correct = fields->truth("correct"))
    record.recorded = *correct                     ? RecordedClass::Correct
                      : fields->number("max_diff") ? RecordedClass::FunctionalError
                                                   : RecordedClass::CompilationError;
  return llvm::Error::success();
}

llvm::Error readPlace(const Case &kernel, Record &record) {
  record.recorded = recordedClass(kernel.path);
  if (record.recorded == RecordedClass::Correct) record.bucket = folderName(kernel.path);
  if (kernel.infoPath) {
    auto info = readInfo(*kernel.infoPath);
    if (!info) return info.takeError();
    record.name = std::move(info->kernelName);
    record.speedup = info->speedup;
    record.label = std::move(info->label);
  }
  if (!record.speedup) record.speedup = speedupInName(kernel.path.filename().native());
  return llvm::Error::success();
}

std::string sideKey(const Case &kernel) {
  return kernel.row ? std::to_string(kernel.row->number) : kernel.path.filename().string();
}

std::string taskHash(const Path &task) {
  static std::mutex mutex;
  static std::map<std::string, std::string> known;
  const std::string key = task.string() + fileStamp(task);
  const std::scoped_lock lock(mutex);
  const auto [entry, isNew] = known.try_emplace(key);
  if (isNew) entry->second = llvm::expectedToOptional(taskDigest(task)).value_or("");
  return entry->second;
}

}  // namespace

llvm::Expected<Record> readRecord(const Case &kernel) {
  Record record;
  if (kernel.isCandidate)
    readVerdict(kernel, record);
  else if (auto error = kernel.row ? readColumns(*kernel.row, kernel.path, record)
                                   : readPlace(kernel, record))
    return error;
  if (kernel.sideFile)
    if (auto error = kernel.sideFile->read(sideKey(kernel)).moveInto(record.label)) return error;
  // The rest of a file is only skimmed, which takes no stack.
  if (auto error = checkJsonNesting(record.label))
    return failure(kernel.infoPath.value_or(kernel.path),
                   "its label is " + llvm::toString(std::move(error)));

  if (record.name.empty()) record.name = kernel.row ? kernel.path.filename() : kernel.path.stem();
  if (record.speedup && !std::isfinite(*record.speedup)) record.speedup.reset();
  if (record.recorded == RecordedClass::Correct && record.bucket.empty() && record.speedup)
    record.bucket = bucketOf(*record.speedup);
  return record;
}

llvm::Error storeLabel(const Case &kernel, const Json &label) {
  if (kernel.sideFile) {
    // Some labels are made again by every run, and must not make the file grow.
    const std::string key = sideKey(kernel), text = dumpJson(label);
    if (llvm::expectedToOptional(kernel.sideFile->read(key)) == text) return llvm::Error::success();
    return kernel.sideFile->write(key, text);
  }
  if (kernel.infoPath) return writeLabel(*kernel.infoPath, label);
  return failure(kernel.path, "it has no info JSON to hold a label");
}

llvm::Expected<std::string> taskDigest(const Path &task) {
  auto text = readFile(task, kMostSourceBytes);
  if (!text) return text;
  const std::string stem = task.stem();
  if (llvm::StringRef pass = stem; pass.consume_front("func_"))
    *text += llvm::expectedToOptional(
                 readFile(task.parent_path() / ("config_" + pass.str() + ".json"), kMostJsonBytes))
                 .value_or("");
  if (isReference(task))
    for (const Path &settings : settingsOfReference(task))
      if (const auto more = llvm::expectedToOptional(readFile(settings, kMostSourceBytes)))
        *text += '\0' + settings.filename().string() + '\0' + *more;
  return sha256(*text);
}

std::string changedTaskWarning(const Case &kernel, std::string_view taskSha256) {
  if (!kernel.taskPath || taskSha256.empty()) return "";
  const std::string hash = taskHash(*kernel.taskPath);
  if (hash.empty() || hash == taskSha256) return "";
  return kernel.taskPath->string() +
         ": warning: this task differs from the one that stored labels were made on, and a verdict "
         "holds only for the task that it was run on";
}

}  // namespace cutriage
