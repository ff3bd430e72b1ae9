#include "corpus/side_file.h"

#include <fcntl.h>
#include <sys/file.h>

#include "corpus/fields.h"
#include "corpus/links.h"
#include "corpus/table.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/JSON.h"
#include "support/descriptor.h"

namespace cutriage {

llvm::Expected<SideFile::Index> SideFile::scan() const {
  Index index;
  if (fileStamp(path_).empty()) return index;
  llvm::Error error = forEachLine(path_, [&](llvm::StringRef line, uint64_t offset, size_t) {
    // A line that a killed run left unfinished is passed over, and its label made again.
    if (const auto fields = llvm::expectedToOptional(Fields::of(line)))
      if (const llvm::StringRef label = fields->raw("triage"); !label.empty())
        index[fields->text("case")] = {offset + (label.begin() - line.begin()), label.size()};
    return true;
  });
  if (error) return error;
  return index;
}

llvm::Expected<std::string> SideFile::read(const std::string &key) {
  std::unique_lock lock(mutex_);
  if (!index_)
    if (auto error = scan().moveInto(index_)) return error;
  const auto found = index_->find(asUtf8(key));
  if (found == index_->end()) return "";
  const Row place{path_, found->second.offset, found->second.length};
  lock.unlock();
  return readRow(place);
}

/// Appending would also change what else a symbolic or a hard link leads to.
llvm::Error SideFile::makeOwn(const std::string &key) const {
  const auto isShared = [&] {
    const Path table = llvm::StringRef(path_.native()).drop_back(kSideSuffix.size()).str();
    std::error_code code;
    const auto names = std::filesystem::hard_link_count(path_, code);
    return (!code && names > 1) ||
           isSharedLink(path_, isTable(table) ? table : path_.parent_path() / key);
  };
  if (!isShared()) return llvm::Error::success();
  // Of two runs, the second must not put the old labels back.
  const Descriptor folder(::open(std::filesystem::absolute(path_).parent_path().c_str(),
                                 O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  ::flock(folder.get(), LOCK_EX);
  if (!isShared()) return llvm::Error::success();
  auto labels = fileStamp(path_).empty() ? std::string() : readFile(path_);
  return labels ? replaceLink(path_, *labels) : labels.takeError();
}

llvm::Error SideFile::write(const std::string &key, const std::string &label) {
  const std::scoped_lock lock(mutex_);
  if (auto error = makeOwn(key)) return error;
  const Descriptor file(
      ::open(path_.c_str(), O_RDWR | O_APPEND | O_CREAT | O_CLOEXEC | O_NONBLOCK, 0666));
  if (!file) return failure(path_, "cannot write", llvm::errnoAsErrorCode());
  // Shards on other machines append too, which a network file system keeps apart only by a lock.
  ::flock(file.get(), LOCK_EX);
  const off_t end = ::lseek(file.get(), 0, SEEK_END);
  char last = '\n';
  const bool torn = ::pread(file.get(), &last, 1, end - 1) == 1 && last != '\n';
  const std::string name = asUtf8(key);
  const std::string head =
      llvm::formatv(R"({0}{{"case":{1},"triage":)", torn ? "\n" : "", llvm::json::Value(name));
  const std::string line = head + label + "}\n";
  errno = ENOSPC;  // What a short write means.
  if (const ssize_t written = ::write(file.get(), line.data(), line.size());
      written != std::ssize(line)) {
    const std::error_code cause = llvm::errnoAsErrorCode();
    // Other readers of JSON Lines would stop at half a line.
    if (written > 0 && ::lseek(file.get(), 0, SEEK_END) == end + written)
      std::ignore = ::ftruncate(file.get(), end);
    return failure(path_, "cannot write", cause);
  }
  if (index_) (*index_)[name] = {end + head.size(), label.size()};
  return llvm::Error::success();
}

}  // namespace cutriage
