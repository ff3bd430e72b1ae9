// A container sees all of the machine's cores and memory, but may use only its cgroup's share.
#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Threading.h"
#include "support/process.h"

namespace cutriage {
namespace {

/// The folders of the process's cgroup and its ancestors, in both versions of the hierarchy.
std::vector<Path> cgroupFolders(llvm::StringRef controller) {
  std::vector<Path> folders;
  std::ifstream membership("/proc/self/cgroup");
  for (std::string line; std::getline(membership, line);) {
    const auto [controllers, group] = llvm::StringRef(line).split(':').second.split(':');
    if (!controllers.empty() && !llvm::is_contained(llvm::split(controllers, ','), controller))
      continue;
    folders.push_back(Path("/sys/fs/cgroup") / controllers.str());
    for (const Path &part : Path(group.str()).relative_path())
      folders.push_back(folders.back() / part);
  }
  return folders;
}

/// The numbers at the start of a file. "max", -1 and a missing file all give 0, for no limit.
std::pair<uint64_t, uint64_t> readLimits(const Path &file) {
  int64_t first = 0, second = 0;
  std::ifstream(file) >> first >> second;
  return {std::max<int64_t>(first, 0), std::max<int64_t>(second, 0)};
}

}  // namespace

unsigned availableCores() {
  uint64_t cores = llvm::hardware_concurrency().compute_thread_count();
  for (const Path &folder : cgroupFolders("cpu")) {
    const std::pair versionOne{readLimits(folder / "cpu.cfs_quota_us").first,
                               readLimits(folder / "cpu.cfs_period_us").first};
    for (const auto &[quota, period] : {readLimits(folder / "cpu.max"), versionOne})
      if (quota > 0 && period > 0) cores = std::min(cores, (quota + period - 1) / period);
  }
  return cores;
}

uint64_t availableMemoryBytes() {
  uint64_t bytes = static_cast<uint64_t>(::sysconf(_SC_PHYS_PAGES)) * ::sysconf(_SC_PAGESIZE);
  for (const Path &folder : cgroupFolders("memory"))
    for (const char *name : {"memory.max", "memory.limit_in_bytes"})
      if (const uint64_t limit = readLimits(folder / name).first) bytes = std::min(bytes, limit);
  return bytes;
}

}  // namespace cutriage
