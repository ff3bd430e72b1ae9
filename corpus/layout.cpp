#include "corpus/layout.h"

#include "llvm/ADT/StringRef.h"

namespace cutriage {
namespace {

/// The folders above the working folder count too.
Path folderOf(const Path &file) {
  std::error_code ignored;
  return std::filesystem::absolute(file, ignored).lexically_normal().parent_path();
}

}  // namespace

RecordedClass recordedClass(const Path &kernel) {
  const std::string folder = folderOf(kernel).filename();
  if (folder == "compilation_error") return RecordedClass::CompilationError;
  if (folder == "functional_error") return RecordedClass::FunctionalError;
  return folder.starts_with("speedup_") ? RecordedClass::Correct : RecordedClass::None;
}

std::string taskFolderName(const Path &kernel) {
  if (recordedClass(kernel) == RecordedClass::None) return "";
  return folderOf(kernel).parent_path().filename();
}

std::optional<unsigned> levelOf(const Path &file) {
  std::optional<unsigned> nearest;
  for (const Path &folder : folderOf(file)) {
    llvm::StringRef name = folder.native();
    unsigned level = 0;
    if (name.consume_front_insensitive("level") && !name.ltrim('_').getAsInteger(10, level))
      nearest = level;
  }
  return nearest;
}

}  // namespace cutriage
