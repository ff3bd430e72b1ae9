// What each #include brings into a file, as nvcc's preprocessor sees it.
#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "llvm/ADT/BitVector.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/ADT/StringSet.h"
#include "triage/build/nvcc.h"

namespace cutriage {

struct Header {
  llvm::BitVector files;    ///< Every file that it reads, by a number that the index gives.
  llvm::StringSet<> names;  ///< The functions, variables and types that it declares globally.
  bool takesConstantMemory = false;
};

class HeaderIndex {
 public:
  explicit HeaderIndex(const BuildTools &compiler) : compiler_(compiler) {}

  /// `include` is as written, or empty for what nvcc includes by itself. Null for a header that
  /// does not preprocess by itself. Thread-safe; each header is preprocessed once.
  const Header *find(const std::string &include);

 private:
  std::optional<Header> preprocess(const std::string &include);

  struct Entry {
    std::once_flag once;
    std::optional<Header> header;
  };
  const BuildTools &compiler_;
  std::mutex mutex_;
  std::map<std::string, Entry> entries_;
  llvm::StringMap<unsigned> fileNumbers_;
};

}  // namespace cutriage
