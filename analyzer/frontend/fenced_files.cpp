#include "analyzer/frontend/fenced_files.h"

#include "llvm/ADT/STLExtras.h"

namespace cutriage {
namespace {

Path resolved(const Path &path) {
  std::error_code ignored;
  return std::filesystem::canonical(path, ignored);
}

bool isUnder(const Path &file, const Path &folder) {
  return !folder.empty() && file.native().starts_with((folder / "").native());
}

}  // namespace

void FencedFiles::allowIncludePath(const Path &folder) {
  includePaths_.push_back(folder.lexically_normal());
}

void FencedFiles::allowKernel(const Path &kernel) {
  kernelFolder_ = resolved(kernel.parent_path());
  linkedFolder_ = resolved(kernel).parent_path();
}

llvm::ErrorOr<std::unique_ptr<llvm::vfs::File>> FencedFiles::openFileForRead(
    const llvm::Twine &name) {
  const auto found = status(name);
  if (!found) return found.getError();
  if (found->isDirectory()) return std::make_error_code(std::errc::is_a_directory);

  const Path file = name.str();
  const Path normal = file.lexically_normal();
  const bool inside =
      file == allowedFile_ ||
      llvm::any_of(includePaths_, [&](const Path &folder) { return isUnder(normal, folder); }) ||
      isUnder(resolved(file), kernelFolder_) ||
      (isUnder(resolved(file.parent_path()) / file.filename(), kernelFolder_) &&
       isUnder(resolved(file), linkedFolder_));
  if (!inside || !found->isRegularFile()) {
    if (refused_.empty()) refused_ = normal;
    return std::make_error_code(std::errc::permission_denied);
  }
  opened_.push_back(file);
  return ProxyFileSystem::openFileForRead(name);
}

}  // namespace cutriage
