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
  std::vector<std::string> files;
  std::set<std::string> visited;

  bool isWanted(llvm::StringRef name) const {
    return llvm::any_of(extensions,
                        [&](llvm::StringRef each) { return name.ends_with_insensitive(each); });
  }

  void enter(const Path &folder) {
    std::error_code code;
    if (const Path real = fs::canonical(folder, code); !code && !visited.insert(real).second)
      return;
    std::vector<std::pair<std::string, bool>> entries;
    for (fs::directory_iterator entry(folder, code), end; entry != end; entry.increment(code)) {
      if (entry->path().filename().native().starts_with('.')) continue;
      std::error_code reportedByTheRead;
      const bool isFolder = entry->is_directory(reportedByTheRead);
      if (isFolder || isWanted(entry->path().native()))
        entries.emplace_back(entry->path(), isFolder);
    }
    if (code) problems.push_back(llvm::toString(failure(folder, "cannot list", code)));

    std::ranges::sort(entries, [](const auto &left, const auto &right) {
      return llvm::StringRef(left.first).compare_numeric(right.first) < 0;
    });
    for (auto &[path, isFolder] : entries) {
      if (isFolder)
        enter(path);
      else
        files.push_back(std::move(path));
    }
  }
};

}  // namespace

std::vector<std::string> filesUnder(const Path &folder, llvm::ArrayRef<llvm::StringRef> extensions,
                                    std::vector<std::string> &problems) {
  Walk walk{extensions, problems};
  walk.enter(folder);
  return std::move(walk.files);
}

}  // namespace cutriage
