// The cases of a whole corpus, in a fraction of the memory that a vector of them takes.
#pragma once

#include <deque>
#include <memory>

#include "corpus/case.h"
#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/ADT/StringSet.h"

namespace cutriage {

class CaseList {
 public:
  CaseList() = default;
  CaseList(CaseList &&) noexcept = default;

  void add(const Case &kernel);
  /// `keep` is given each index as it was before.
  void keepIf(llvm::function_ref<bool(size_t)> keep);

  size_t size() const { return entries_.size(); }
  bool empty() const { return entries_.empty(); }
  /// Thread-safe.
  Case operator[](size_t index) const;

 private:
  /// Each text is held once, as neighbours share nearly all of theirs. Null is none.
  using Text = const llvm::StringSet<>::value_type *;
  struct SplitPath {
    Text folder = nullptr, name = nullptr;
  };
  struct Entry {
    SplitPath path, infoPath, taskPath;
    Text taskName = nullptr, source = nullptr, rowFile = nullptr;
    uint64_t rowOffset = 0, rowLength = 0;
    size_t rowNumber = 0;
    std::shared_ptr<SideFile> sideFile;
    std::optional<unsigned> level;
    bool isCandidate = false;
  };

  Text hold(llvm::StringRef text);
  SplitPath split(const std::optional<Path> &path);
  static std::optional<Path> join(SplitPath path);

  llvm::StringSet<> texts_;
  std::deque<Entry> entries_;
};

}  // namespace cutriage
