// The files that a kernel may include.
#pragma once

#include <string>
#include <vector>

#include "llvm/Support/VirtualFileSystem.h"
#include "support/files.h"

namespace cutriage {

/// The error of a kernel that includes what may not be read.
struct RefusedFile : llvm::ErrorInfo<RefusedFile, llvm::StringError> {
  explicit RefusedFile(const Path &file)
      : ErrorInfo("it includes " + file.string() +
                      ", and only regular files in its own folder or on the include paths are read",
                  llvm::inconvertibleErrorCode()) {}
  static inline char ID = 0;  // NOLINT(readability-identifier-naming): LLVM looks for this name.
};

/// Opens only regular files under the include paths and the kernel's folder, since a kernel can
/// name a FIFO, /dev/zero or a private file.
class FencedFiles : public llvm::vfs::ProxyFileSystem {
 public:
  FencedFiles() : ProxyFileSystem(llvm::vfs::getRealFileSystem()) {}

  void allowIncludePath(const Path &folder);
  void allowFile(const Path &file) { allowedFile_ = file; }
  /// Allows its folder. Unlike an include path, that may hold no link that leads out of it, but to
  /// where the kernel's own link leads, as in a Hugging Face snapshot.
  void allowKernel(const Path &kernel);

  const std::vector<Path> &opened() const { return opened_; }
  /// The first file that exists and was not opened; else empty.
  const Path &refused() const { return refused_; }

  llvm::ErrorOr<std::unique_ptr<llvm::vfs::File>> openFileForRead(const llvm::Twine &name) override;

 private:
  std::vector<Path> includePaths_;
  Path allowedFile_, kernelFolder_, linkedFolder_;
  std::vector<Path> opened_;
  Path refused_;
};

}  // namespace cutriage
