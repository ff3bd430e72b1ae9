#include "support/readable.h"

#include <mutex>

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "support/process.h"
#include "support/toolchain.h"

namespace cutriage {
namespace {

namespace fs = std::filesystem;

std::mutex allowedMutex;
std::vector<Path> allowed;

std::vector<Path> installed() {
  std::vector<Path> places = {"/usr",      "/bin",        "/sbin",       "/lib",
                              "/lib64",    "/etc",        "/proc",       "/sys",
                              "/opt",      "/nix/store",  "/run/nvidia", "/dev/null",
                              "/dev/zero", "/dev/random", "/dev/urandom"};
  if (const auto torch = llvm::expectedToOptional(findPyTorch()))
    llvm::append_range(places, torch->environment);
  if (const auto cuda = llvm::expectedToOptional(findCudaToolkit())) {
    llvm::append_values(places, cuda->root, cuda->libraries);
    llvm::append_range(places, cuda->includes);
  }
  return places;
}

}  // namespace

std::vector<Path> readableByAll() {
  static const std::vector<Path> kInstalled = installed();
  std::vector<Path> places = kInstalled;
  for (const char *name : {"PATH", "LD_LIBRARY_PATH", "LIBRARY_PATH", "CPATH"}) {
    const std::string folders = environmentVariable(name);
    for (const llvm::StringRef folder : llvm::split(folders, ':'))
      if (folder.starts_with("/")) places.emplace_back(folder.str());
  }
  if (const auto cache = llvm::expectedToOptional(cacheRoot())) {
    places.push_back(*cache);
    for (const Path &entry : entriesOf(*cache))
      if (std::error_code ignored; fs::is_symlink(entry, ignored)) places.push_back(entry);
  }
  const std::scoped_lock lock(allowedMutex);
  llvm::append_range(places, allowed);
  return places;
}

void allowReading(const Path &path) {
  const std::scoped_lock lock(allowedMutex);
  allowed.push_back(fs::absolute(path));
}

std::vector<Path> foldersOf(const Path &file) {
  std::error_code ignored;
  return {fs::absolute(file, ignored).parent_path(), fs::canonical(file, ignored).parent_path()};
}

}  // namespace cutriage
