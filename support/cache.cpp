#include "support/cache.h"

#include <fcntl.h>
#include <sys/file.h>

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Errno.h"
#include "support/limits.h"

namespace cutriage {
namespace {

namespace fs = std::filesystem;

/// A line for each file: its stamp and its name.
constexpr const char *kContents = ".contents";

bool isIntact(const Path &folder) {
  const std::optional<std::string> contents = readChecked(folder / kContents);
  return contents && llvm::all_of(llvm::split(*contents, '\n'), [&](llvm::StringRef line) {
           const auto [stamp, name] = line.split(' ');
           return line.empty() || fileStamp(folder / name.str()) == stamp;
         });
}

llvm::Error listContents(const Path &folder) {
  std::string contents;
  std::error_code code;
  for (fs::recursive_directory_iterator entry(folder, code), end; entry != end;
       entry.increment(code)) {
    const Path &file = entry->path();
    if (entry->is_regular_file(code) && !file.filename().native().starts_with('.'))
      contents += fileStamp(file) + " " + file.lexically_relative(folder).string() + "\n";
  }
  if (code) return failure(folder, "cannot list", code);
  // A task's Python may have written here, and a link in this place must not be followed.
  fs::remove_all(folder / kContents, code);
  return writeChecked(folder / kContents, contents);
}

}  // namespace

llvm::Error writeChecked(const Path &path, const std::string &text) {
  return writeFileAtomically(path, sha256(text) + "\n" + text);
}

std::optional<std::string> readChecked(const Path &path) {
  const std::string bytes = llvm::expectedToOptional(readFile(path, kMostJsonBytes)).value_or("");
  const auto [hash, text] = llvm::StringRef(bytes).split('\n');
  if (hash != sha256(text)) return std::nullopt;
  return text.str();
}

llvm::Error keepFilled(const Path &folder, llvm::function_ref<llvm::Error()> fill) {
  if (isIntact(folder)) return llvm::Error::success();
  std::error_code code;
  if (fs::create_directories(folder, code); code) return failure(folder, "cannot create", code);
  // A network file system locks only a file that is open for writing.
  const Descriptor lock(
      ::open((folder / ".lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600));
  llvm::sys::RetryAfterSignal(-1, ::flock, lock.get(), LOCK_EX);
  if (isIntact(folder)) return llvm::Error::success();
  if (auto error = fill()) return error;
  return listContents(folder);
}

}  // namespace cutriage
