#include "report/stored_kernel.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "corpus/local_files.h"
#include "corpus/record.h"
#include "llvm/ADT/StringExtras.h"

namespace cutriage::reporting {
namespace {

/// Each level of a KernelBench run has a problem_1 of its own.
std::string taskNameOf(const Case &kernel) {
  if (!kernel.level || !kernel.taskName.starts_with("problem_")) return kernel.taskName;
  return "level_" + std::to_string(*kernel.level) + "_" + kernel.taskName;
}

bool usesChangedFiles(const Case &kernel, const std::string &source, const Label &label) {
  return (label.includesSha256 && label.includesSha256 != includesDigest(kernel, source)) ||
         (label.taskImportsSha256 && kernel.taskPath && !label.taskSha256.empty() &&
          label.taskImportsSha256 != importsDigest(*kernel.taskPath));
}

llvm::Error readInto(StoredKernel &stored, const Case &kernel) {
  auto bytes = readBytes(kernel);
  if (!bytes) return bytes.takeError();
  // An empty or binary kernel has no text to show, and triage has said so.
  stored.source =
      llvm::expectedToOptional(readSource({.isCandidate = kernel.isCandidate, .source = *bytes}))
          .value_or("");

  auto record = readRecord(kernel);
  if (!record) return record.takeError();
  stored.recorded = record->recorded;
  stored.speedup = llvm::StringRef(record->bucket).split("speedup_").second;
  if (record->label.empty()) return llvm::Error::success();

  auto label = labelFromJson(Json::parse(record->label, nullptr, /*allow_exceptions=*/false));
  if (!label)
    return failure(kernel.infoPath.value_or(kernel.path), llvm::toString(label.takeError()));
  stored.warning = changedTaskWarning(kernel, label->taskSha256);
  stored.outdated = sha256(*bytes) != label->sourceSha256 || !stored.warning.empty() ||
                    usesChangedFiles(kernel, stored.source, *label);
  if (stored.outdated) return llvm::Error::success();
  stored.label = std::move(*label);
  stored.labelText = std::move(record->label);
  return llvm::Error::success();
}

}  // namespace

StoredKernel readStored(const Case &kernel) {
  StoredKernel stored{.path = kernel.path,
                      .task = taskNameOf(kernel),
                      .taskPath = kernel.taskPath.value_or(""),
                      .level = kernel.level,
                      .isPython = kernel.isCandidate};
  stored.problem = llvm::toString(readInto(stored, kernel));
  return stored;
}

void Complaints::add(const std::string &problem, const std::string &warning) {
  if (!problem.empty()) problems.push_back(problem);
  if (!warning.empty()) warnings.insert(warning);
}

std::string_view recordedName(RecordedClass recorded) {
  switch (recorded) {
    case RecordedClass::CompilationError:
      return "compilation_error";
    case RecordedClass::FunctionalError:
      return "functional_error";
    case RecordedClass::Correct:
      return "correct";
    case RecordedClass::None:
      break;
  }
  return "";
}

std::string validUtf8(std::string_view text) {
  return llvm::isASCII(text) ? std::string(text) : Json::parse(dumpJson(text)).get<std::string>();
}

const Diagnostic *firstError(const Label &label) {
  const auto found = std::ranges::find(label.diagnostics, "error", &Diagnostic::severity);
  return found == label.diagnostics.end() ? nullptr : &*found;
}

}  // namespace cutriage::reporting
