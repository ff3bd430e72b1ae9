#include "corpus/links.h"

#include <sys/stat.h>

#include "llvm/Support/raw_ostream.h"
#include "support/temporary.h"

namespace cutriage {

bool isSharedLink(const Path &file, const Path &owner) {
  std::error_code ignored;
  if (!std::filesystem::is_symlink(file, ignored)) return false;
  const Path target = std::filesystem::canonical(file, ignored);
  return target.filename() != file.filename() ||
         target.parent_path() / owner.filename() != std::filesystem::canonical(owner, ignored);
}

llvm::Error replaceLink(const Path &link, std::string_view bytes) {
  // A private target stays private. A store's own write protection does not carry over.
  struct stat target{};
  const mode_t mode = ::stat(link.c_str(), &target) == 0 ? target.st_mode | S_IWUSR : DEFFILEMODE;
  const auto [temporary, file] =
      makeTemporaryFile(std::filesystem::absolute(link).parent_path(), mode & ACCESSPERMS);
  if (!file) return failure(link, "cannot write in its folder", llvm::errnoAsErrorCode());
  llvm::raw_fd_ostream stream(file.get(), /*shouldClose=*/false, /*unbuffered=*/true);
  stream << bytes;
  std::error_code code = stream.error();
  stream.clear_error();
  if (!code && ::fsync(file.get()) == 0 && ::rename(temporary.c_str(), link.c_str()) == 0)
    return llvm::Error::success();
  if (!code) code = llvm::errnoAsErrorCode();
  ::unlink(temporary.c_str());
  return failure(link, "cannot write", code);
}

llvm::Error writeOwnFile(const Path &file, const Path &owner, std::string_view bytes) {
  return isSharedLink(file, owner) ? replaceLink(file, bytes) : writeFileAtomically(file, bytes);
}

}  // namespace cutriage
