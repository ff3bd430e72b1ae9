// Every launch of a call with the memory that it met, so that any block can be run again.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/StringRef.h"

namespace cutriage::debugger {

/// What a buffer held at some time. It is known by its bytes, so it stays the same on its way
/// through the host.
struct Contents {
  std::string bytes;
  int launch = -1;  ///< That made it, of the contents `before` in this `slot`; else the host did.
  uint32_t before = 0;
  uint64_t slot = 0;
  bool partial = false;
};

struct Launched {
  std::map<uint64_t, uint32_t> before, after;  ///< The contents of each slot that it can reach.
};

class Journal {
 public:
  /// A buffer, by the engine's own number for it.
  struct Held {
    uint64_t slot = 0;
    llvm::StringRef bytes;
    bool partial = false;  ///< Some of it is not known.
  };

  /// Around a launch, with the buffers that it can reach.
  void open(llvm::ArrayRef<Held> buffers);
  void close(llvm::ArrayRef<Held> buffers);

  /// The first is that of memory which no launch was given.
  std::vector<Contents> contents{Contents()};
  std::vector<Launched> launches;
  bool isFull = false;  ///< The later launches are missing.

 private:
  uint32_t add(Contents made);

  llvm::DenseMap<uint64_t, uint32_t> latest_;  ///< By the hash of their bytes.
  uint64_t bytes_ = 0;
};

}  // namespace cutriage::debugger
