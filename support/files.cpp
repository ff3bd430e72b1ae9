#include "support/files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/SHA256.h"
#include "support/limits.h"
#include "support/process.h"
#include "support/temporary.h"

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

/// Gives the file the mode and access list of the old one, and its owners where the caller may.
bool copyPermissions(const Path &old, const struct stat &status, const Descriptor &file) {
  std::ignore = ::fchown(file.get(), -1, status.st_gid);
  std::ignore = ::fchown(file.get(), status.st_uid, -1);
  constexpr const char *kAccessList = "system.posix_acl_access";
  char list[1 << 16];
  if (const ssize_t size = ::getxattr(old.c_str(), kAccessList, list, sizeof list); size > 0)
    ::fsetxattr(file.get(), kAccessList, list, size, 0);
  return ::fchmod(file.get(), status.st_mode & ALLPERMS) == 0;
}

/// Unlike fs::weakly_canonical, it follows a link to a file that is not there yet.
Path behindLinks(Path path, std::error_code &code) {
  constexpr int kMostLinks = 40;
  for (int links = 0; links < kMostLinks && fs::is_symlink(path, code); ++links)
    path = path.parent_path() / fs::read_symlink(path, code);
  path = fs::absolute(path, code);
  return code ? path : fs::weakly_canonical(path, code);
}

}  // namespace

llvm::Expected<std::string> readFile(const Path &path, uint64_t limit) {
  // Without O_NONBLOCK, opening a FIFO waits for a writer.
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat status{};
  if (!file || ::fstat(file.get(), &status) != 0)
    return failure(path, "cannot read", errnoAsErrorCode());
  if (!S_ISREG(status.st_mode)) return failure(path, "cannot read: not a regular file");
  if (std::cmp_greater(status.st_size, limit)) return failure(path, largerThan(limit));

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
  const Path target = behindLinks(path, code);
  if (code) return failure(path, "cannot write", code);

  struct stat old{};
  const bool exists = ::stat(target.c_str(), &old) == 0;
  if (exists && !S_ISREG(old.st_mode)) return failure(path, "cannot write: not a regular file");
  // A rename would get round the file's own write protection.
  if (exists && ::access(target.c_str(), W_OK) != 0)
    return failure(path, "cannot write", errnoAsErrorCode());

  const auto [temporary, file] = makeTemporaryFile(target.parent_path(), exists ? 0600 : 0666);
  if (!file) return failure(path, "cannot write in its folder", errnoAsErrorCode());
  // Waiting for the disk can take as long as all that others write, and only an old file is at
  // stake.
  if ((!exists || copyPermissions(target, old, file)) && writeAll(file, bytes) &&
      (!exists || ::fsync(file.get()) == 0) && ::rename(temporary.c_str(), target.c_str()) == 0)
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

std::vector<Path> entriesOf(const Path &folder, bool atAnyDepth) {
  std::vector<Path> entries;
  std::error_code code;
  for (fs::recursive_directory_iterator entry(folder, code), end; !code && entry != end;
       entry.increment(code)) {
    entries.push_back(entry->path());
    if (!atAnyDepth) entry.disable_recursion_pending();
  }
  return entries;
}

std::string sha256(std::string_view bytes) {
  return llvm::toHex(llvm::SHA256::hash(llvm::arrayRefFromStringRef(llvm::StringRef(bytes))),
                     /*LowerCase=*/true);
}

llvm::Expected<Path> cacheRoot() {
  if (Path root = environmentVariable("CUTRIAGE_CACHE"); !root.empty()) return root;
  llvm::SmallString<128> userCache;
  if (!llvm::sys::path::cache_directory(userCache))
    return failure("there is no home folder for the cache; set CUTRIAGE_CACHE to a folder");
  return Path(userCache.c_str()) / "cutriage";
}

llvm::Expected<Path> cacheFolder(std::string_view name) {
  Path root;
  if (auto error = cacheRoot().moveInto(root)) return error;
  std::error_code code;
  Path folder = fs::absolute(root / name, code);
  if (!code) fs::create_directories(folder, code);
  if (!code) fs::permissions(folder, fs::perms::owner_all, code);
  // Its path is part of a warm process's flags, so that two spellings would start two.
  if (!code) folder = fs::canonical(folder, code);
  if (code) return failure(root / name, "cannot make the cache (CUTRIAGE_CACHE moves it)", code);
  return folder;
}

llvm::Expected<ScratchFolder> ScratchFolder::create() { return createIn(systemTemporaryFolder()); }

llvm::Expected<ScratchFolder> ScratchFolder::createInCache() {
  auto parent = cacheFolder("scratch");
  if (!parent) return parent.takeError();
  return createIn(*parent);
}

llvm::Expected<ScratchFolder> ScratchFolder::createIn(const Path &parent) {
  auto made = makeTemporaryFolder(parent);
  if (!made) return made.takeError();
  return ScratchFolder(std::move(made->path), std::move(made->lock));
}

ScratchFolder::ScratchFolder(ScratchFolder &&other) noexcept
    : path_(std::exchange(other.path_, {})), lock_(std::move(other.lock_)) {}

ScratchFolder &ScratchFolder::operator=(ScratchFolder &&other) noexcept {
  path_.swap(other.path_);
  std::swap(lock_, other.lock_);
  return *this;
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  if (!path_.empty()) fs::remove_all(path_, ignored);
}

}  // namespace cutriage
