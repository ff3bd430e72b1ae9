#include "corpus/walk.h"

#include <algorithm>
#include <set>

#include "llvm/ADT/StringRef.h"

namespace cutriage {
namespace {

namespace fs = std::filesystem;

struct Walk {
  llvm::ArrayRef<llvm::StringRef> extensions;
  std::vector<std::string> &problems;
  std::vector<Path> files;
  std::set<Path> visited;

  bool isWanted(llvm::StringRef name) const {
    return llvm::any_of(extensions,
                        [&](llvm::StringRef each) { return name.ends_with_insensitive(each); });
  }

  void enter(const Path &folder) {
    std::error_code code;
    if (const Path real = fs::canonical(folder, code); !code && !visited.insert(real).second)
      return;
    std::vector<fs::directory_entry> entries;
    for (fs::directory_iterator entry(folder, code), end; entry != end; entry.increment(code))
      if (!entry->path().filename().native().starts_with('.')) entries.push_back(*entry);
    if (code) problems.push_back(llvm::toString(failure(folder, "cannot list", code)));

    std::ranges::sort(entries, [](const auto &left, const auto &right) {
      return llvm::StringRef(left.path().native()).compare_numeric(right.path().native()) < 0;
    });
    for (const fs::directory_entry &entry : entries) {
      if (entry.is_directory(code))
        enter(entry.path());
      else if (isWanted(entry.path().native()))
        files.push_back(entry.path());
    }
  }
};

}  // namespace

std::vector<Path> filesUnder(const Path &folder, llvm::ArrayRef<llvm::StringRef> extensions,
                             std::vector<std::string> &problems) {
  Walk walk{extensions, problems};
  walk.enter(folder);
  return std::move(walk.files);
}

}  // namespace cutriage
