#include "corpus/layout.h"

#include "llvm/ADT/StringRef.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

namespace cutriage {
namespace {

using llvm::sys::path::filename;
using llvm::sys::path::parent_path;

/// The folders above the working folder count too. Text, as a Path is slow to take apart.
std::string folderOf(const Path &file) {
  llvm::SmallString<256> path(file.native());
  std::ignore = llvm::sys::fs::make_absolute(path);
  llvm::sys::path::remove_dots(path, /*remove_dot_dot=*/true);
  return parent_path(path).str();
}

RecordedClass classOf(llvm::StringRef folder) {
  const llvm::StringRef name = filename(folder);
  if (name == "compilation_error") return RecordedClass::CompilationError;
  if (name == "functional_error") return RecordedClass::FunctionalError;
  return name.starts_with("speedup_") ? RecordedClass::Correct : RecordedClass::None;
}

}  // namespace

RecordedClass recordedClass(const Path &kernel) { return classOf(folderOf(kernel)); }

std::string taskFolderName(const Path &kernel) {
  const std::string folder = folderOf(kernel);
  return classOf(folder) == RecordedClass::None ? "" : filename(parent_path(folder)).str();
}

std::string folderName(const Path &file) { return filename(folderOf(file)).str(); }

std::string levelFolder(const Path &kernel) {
  const std::string folder = folderOf(kernel);
  return classOf(folder) == RecordedClass::None ? "" : parent_path(parent_path(folder)).str();
}

std::optional<unsigned> numberAfter(llvm::StringRef word, llvm::StringRef text) {
  for (size_t found = text.rfind_insensitive(word); found != llvm::StringRef::npos;
       found = text.take_front(found).rfind_insensitive(word)) {
    llvm::StringRef rest = text.substr(found + word.size()).ltrim('_');
    unsigned number = 0;
    if (!rest.consumeInteger(10, number)) return number;
  }
  return std::nullopt;
}

std::optional<unsigned> levelInPath(const Path &file) {
  return numberAfter("level", folderOf(file) + "/" + file.filename().string());
}

std::optional<unsigned> levelOf(const Path &file) {
  const std::string folder = folderOf(file);
  for (llvm::StringRef name :
       llvm::make_range(llvm::sys::path::rbegin(folder), llvm::sys::path::rend(folder))) {
    unsigned level = 0;
    if (name.consume_front_insensitive("level") && !name.ltrim('_').getAsInteger(10, level))
      return level;
  }
  return std::nullopt;
}

}  // namespace cutriage
