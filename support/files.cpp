#include "support/files.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <atomic>
#include <cstdlib>

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/SHA256.h"
#include "support/descriptor.h"
#include "support/process.h"

namespace cutriage {
namespace {

namespace fs = std::filesystem;
using llvm::errnoAsErrorCode;

bool writeAll(const Descriptor &file, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(file.get(), bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) return false;
    if (count > 0) bytes.remove_prefix(count);
  }
  return true;
}

/// Gives the file the mode of `model`, and its owner where the caller is allowed to.
bool copyPermissions(const struct stat &model, const Descriptor &file) {
  [[maybe_unused]] const int owned = ::fchown(file.get(), model.st_uid, model.st_gid);
  return ::fchmod(file.get(), model.st_mode & ALLPERMS) == 0;
}

}  // namespace

llvm::Expected<std::string> readFile(const Path &path) {
  // Without O_NONBLOCK, opening a FIFO waits for a writer.
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat status{};
  if (!file || ::fstat(file.get(), &status) != 0)
    return failure(path, "cannot read", errnoAsErrorCode());
  if (!S_ISREG(status.st_mode)) return failure(path, "cannot read: not a regular file");

  std::string bytes;
  bytes.reserve(status.st_size);
  char chunk[1 << 16];
  while (const ssize_t count = ::read(file.get(), chunk, sizeof chunk)) {
    if (count < 0 && errno != EINTR) return failure(path, "cannot read", errnoAsErrorCode());
    if (count > 0) bytes.append(chunk, count);
  }
  return bytes;
}

llvm::Error writeFileAtomically(const Path &path, std::string_view bytes) {
  std::error_code code;
  const Path target = fs::weakly_canonical(path, code);
  if (code) return failure(path, "cannot write", code);

  struct stat old{};
  const bool exists = ::stat(target.c_str(), &old) == 0;
  if (exists && !S_ISREG(old.st_mode)) return failure(path, "cannot write: not a regular file");
  // A rename would get round the file's own write protection.
  if (exists && ::access(target.c_str(), W_OK) != 0)
    return failure(path, "cannot write", errnoAsErrorCode());

  static std::atomic<unsigned> serial;
  const Path temporary = target.parent_path() / (".cutriage-" + std::to_string(::getpid()) + "-" +
                                                 std::to_string(serial++) + ".tmp");
  ::unlink(temporary.c_str());  // Left by a killed run that had the same process id.
  const Descriptor file(::open(temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  if (!file) return failure(path, "cannot write in its folder", errnoAsErrorCode());
  if ((!exists || copyPermissions(old, file)) && writeAll(file, bytes) &&
      ::fsync(file.get()) == 0 && ::rename(temporary.c_str(), target.c_str()) == 0)
    return llvm::Error::success();
  code = errnoAsErrorCode();
  ::unlink(temporary.c_str());
  return failure(path, "cannot write", code);
}

std::string fileStamp(const Path &path) {
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0) return "";
  return std::to_string(status.st_size) + "@" + std::to_string(status.st_mtim.tv_sec) + "." +
         std::to_string(status.st_mtim.tv_nsec);
}

std::string sha256(std::string_view bytes) {
  return llvm::toHex(llvm::SHA256::hash(llvm::arrayRefFromStringRef(llvm::StringRef(bytes))),
                     /*LowerCase=*/true);
}

llvm::Expected<Path> cacheFolder(std::string_view name) {
  Path root = environmentVariable("CUTRIAGE_CACHE");
  if (root.empty()) {
    llvm::SmallString<128> userCache;
    if (!llvm::sys::path::cache_directory(userCache))
      return failure("there is no home folder for the cache; set CUTRIAGE_CACHE to a folder");
    root = Path(userCache.c_str()) / "cutriage";
  }
  std::error_code code;
  const Path folder = fs::absolute(root / name, code);
  if (!code) fs::create_directories(folder, code);
  if (!code) fs::permissions(folder, fs::perms::owner_all, code);
  if (code) return failure(root / name, "cannot make the cache (CUTRIAGE_CACHE moves it)", code);
  return folder;
}

llvm::Expected<ScratchFolder> ScratchFolder::create() {
  llvm::SmallString<128> parent;
  llvm::sys::path::system_temp_directory(/*erasedOnReboot=*/true, parent);
  std::string pattern = fs::absolute(parent.c_str()) / "cutriage-XXXXXX";
  if (::mkdtemp(pattern.data()) == nullptr)
    return failure(parent.c_str(), "cannot make a scratch folder", errnoAsErrorCode());
  return ScratchFolder(pattern);
}

ScratchFolder::ScratchFolder(ScratchFolder &&other) noexcept
    : path_(std::exchange(other.path_, {})) {}

ScratchFolder &ScratchFolder::operator=(ScratchFolder &&other) noexcept {
  path_.swap(other.path_);
  return *this;
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  if (!path_.empty()) fs::remove_all(path_, ignored);
}

}  // namespace cutriage
