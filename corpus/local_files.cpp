#include "corpus/local_files.h"

#include <set>

#include "llvm/ADT/StringExtras.h"
#include "support/limits.h"

namespace cutriage {
namespace {

namespace fs = std::filesystem;
using llvm::StringRef;

bool isCpp(const Path &file) {
  return llvm::is_contained({".cpp", ".cc", ".cxx"}, file.extension().native());
}

bool isNative(const Path &file) {
  return isCpp(file) ||
         llvm::is_contained({".cu", ".cuh", ".h", ".hpp"}, file.extension().native());
}

llvm::SmallVector<StringRef> wordsOf(StringRef text, StringRef separators) {
  llvm::SmallVector<StringRef> words;
  llvm::SplitString(text, words, separators);
  return words;
}

class Scan {
 public:
  /// The first is the folder of the file that the scan starts from.
  explicit Scan(std::vector<Path> folders) : folders_(std::move(folders)) {}

  void read(const Path &file, StringRef text, bool isPython) {
    for (const StringRef line : llvm::split(text, '\n')) {
      if (StringRef rest = line.split('#').second.ltrim(); rest.consume_front("include"))
        addHeader(file.parent_path(), rest);
      else if (isPython)
        addNamedSources(line);
      if (isPython && line.contains("import")) addModules(line);
    }
  }

  /// The binding may name further .cu files' functions.
  void addBindings(const Path &kernel) {
    const size_t before = hashes_.size();
    const std::vector<Path> beside = entriesOf(folders_.front());
    for (const Path &file : beside)
      if (isCpp(file)) add(file);
    if (hashes_.size() == before) return;
    for (const Path &file : beside)
      if (file.extension() == ".cu" && file != kernel) add(file);
  }

  std::string digest() const {
    std::string all;
    for (const auto &[name, hash] : hashes_) all += name.string() + '\0' + hash;
    return all.empty() ? "" : sha256(all);
  }

 private:
  /// False where there is no such file. Its folder does not count, so that a corpus can move.
  bool add(const Path &file) {
    std::error_code code;
    if (!fs::is_regular_file(file, code)) return false;
    if (!seen_.insert(fs::canonical(file, code)).second) return true;
    const std::string text =
        llvm::expectedToOptional(readFile(file, kMostSourceBytes)).value_or("");
    hashes_.emplace(file.filename(), sha256(text));
    read(file, text, file.extension() == ".py");
    return true;
  }

  void addHeader(const Path &near, StringRef rest) {
    const bool isQuoted = rest.ltrim(" \t\\").starts_with('"');
    const auto words = wordsOf(rest, "\"<>\\\r");
    const auto *name = llvm::find_if(words, [](StringRef word) { return !word.trim().empty(); });
    if (name == words.end() || name->starts_with('/')) return;
    if (isQuoted && add(near / name->str())) return;
    std::ignore =
        llvm::any_of(folders_, [&](const Path &folder) { return add(folder / name->str()); });
  }

  /// Python may put the name together with any folder below its own.
  void addNamedSources(StringRef line) {
    if (!line.contains('"') && !line.contains('\'')) return;
    for (const StringRef word : wordsOf(line, "\"'/")) {
      const Path name = word.str();
      if (!isNative(name) || word.contains(' ') || add(folders_.front() / name)) continue;
      for (const Path &file : entriesOf(folders_.front(), /*atAnyDepth=*/true))
        if (file.filename() == name) add(file);
    }
  }

  void addModules(StringRef line) {
    for (const StringRef word : wordsOf(line, " \t\r,;./()\"'")) {
      const Path package = folders_.front() / word.str();
      add(folders_.front() / (word + ".py").str());
      if (line.contains((word + ".").str()) || !fileStamp(package / "__init__.py").empty())
        for (const Path &file : entriesOf(package, /*atAnyDepth=*/true))
          if (file.extension() == ".py") add(file);
    }
  }

  const std::vector<Path> folders_;
  std::set<Path> seen_;
  std::set<std::pair<Path, std::string>> hashes_;
};

std::string digestOf(const Case &kernel, StringRef source, std::vector<Path> folders) {
  const Path file = fs::absolute(kernel.path);
  folders.insert(folders.begin(), file.parent_path());
  Scan scan(std::move(folders));
  scan.read(file, source, kernel.isCandidate);
  const bool binds = source.contains("PYBIND11_MODULE") || source.contains("TORCH_LIBRARY");
  if (!kernel.isCandidate && !kernel.row && !binds) scan.addBindings(file);
  return scan.digest();
}

}  // namespace

std::string includesDigest(const Case &kernel, const std::string &source) {
  return digestOf(kernel, source, {});
}

std::string includesDigest(const Case &kernel, const std::string &source,
                           const std::vector<Path> &folders) {
  if (folders.empty()) return "";
  const std::string digest = digestOf(kernel, source, folders);
  return digest == includesDigest(kernel, source) ? "" : digest;
}

std::string importsDigest(const Path &task) {
  std::error_code ignored;
  const Path file = fs::weakly_canonical(task, ignored);
  Scan scan({file.parent_path()});
  scan.read(file, llvm::expectedToOptional(readFile(file, kMostSourceBytes)).value_or(""), true);
  return scan.digest();
}

}  // namespace cutriage
