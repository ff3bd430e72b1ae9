#include "support/temporary.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include <mutex>
#include <set>

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Errno.h"
#include "llvm/Support/Path.h"

namespace cutriage {
namespace {

namespace fs = std::filesystem;

constexpr size_t kRandomBytes = 6;
constexpr size_t kMostFoldersRemembered = 4096;

struct Naming {
  std::string prefix, suffix;

  /// Two containers or machines may share a folder and a process id.
  std::string fresh() const {
    std::array<uint8_t, kRandomBytes> bytes{};
    std::ignore = ::getrandom(bytes.data(), bytes.size(), 0);
    return prefix + llvm::toHex(bytes, /*LowerCase=*/true) + suffix;
  }

  bool fits(llvm::StringRef name) const {
    return name.consume_front(prefix) && name.consume_back(suffix) &&
           name.size() == 2 * kRandomBytes && llvm::all_of(name, llvm::isHexDigit);
  }
};

bool isFirstVisit(const std::string &place) {
  static std::mutex mutex;
  static std::set<std::string> visited;
  const std::scoped_lock lock(mutex);
  if (visited.size() > kMostFoldersRemembered) visited.clear();
  return visited.insert(place).second;
}

/// A lock ends with its process, however that ends.
void removeAbandoned(const Path &folder, const Naming &naming) {
  if (!isFirstVisit(folder / naming.prefix)) return;
  std::error_code ignored;
  for (fs::directory_iterator entry(folder, ignored), end; entry != end; entry.increment(ignored)) {
    if (!naming.fits(entry->path().filename().native())) continue;
    const Descriptor found(
        ::open(entry->path().c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK));
    struct stat status{};
    // Another user could swap what is in a folder of theirs while it is being removed.
    if (::fstat(found.get(), &status) == 0 &&
        (S_ISREG(status.st_mode) || status.st_uid == ::geteuid()) &&
        ::flock(found.get(), LOCK_SH | LOCK_NB) == 0)
      fs::remove_all(entry->path(), ignored);
  }
}

/// `create` returns a descriptor, or -1.
Temporary make(const Path &folder, const Naming &naming,
               llvm::function_ref<int(const char *)> create) {
  removeAbandoned(folder, naming);
  for (int attempt = 0; attempt < 8; ++attempt) {
    Temporary made{folder / naming.fresh()};
    made.lock = Descriptor(create(made.path.c_str()));
    if (made.lock) llvm::sys::RetryAfterSignal(-1, ::flock, made.lock.get(), LOCK_EX);
    // Until it was locked, another run may have taken it for abandoned.
    if (made.lock && ::access(made.path.c_str(), F_OK) == 0) return made;
    if (errno != ENOENT) break;
  }
  return {};
}

}  // namespace

Temporary makeTemporaryFile(const Path &folder, mode_t mode) {
  return make(folder, {".cutriage-", ".tmp"}, [&](const char *path) {
    return ::open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
  });
}

llvm::Expected<Temporary> makeTemporaryFolder(const Path &parent) {
  // A network file system does not show one machine's lock on a folder to the others.
  utsname machine{};
  ::uname(&machine);
  const Naming naming{"cutriage-" + sha256(machine.nodename).substr(0, 6) + "-"};
  Temporary made = make(parent, naming, [](const char *path) {
    return ::mkdir(path, 0700) == 0 ? ::open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
  });
  if (!made.lock) return failure(parent, "cannot make a scratch folder", llvm::errnoAsErrorCode());
  return made;
}

Path systemTemporaryFolder() {
  llvm::SmallString<128> folder;
  llvm::sys::path::system_temp_directory(/*erasedOnReboot=*/true, folder);
  return fs::absolute(folder.c_str());
}

}  // namespace cutriage
