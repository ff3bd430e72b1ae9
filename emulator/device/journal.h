// Every launch of a call with the memory that it met, so that any block can be run again.
#pragma once

#include <map>
#include <memory>

#include "emulator/device/launch.h"
#include "llvm/ADT/DenseMap.h"

namespace cutriage::emulated {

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
  std::string setup;  ///< The board up to its buffers.
  LaunchOptions options;
  std::map<uint64_t, uint32_t> before, after;  ///< The contents of each slot that it can reach.
};

class Journal {
 public:
  /// Around a launch, whose arguments take so many bytes.
  void open(const Board &board, uint32_t argumentBytes, const LaunchOptions &options);
  void close(const Board &board);

  /// The first is that of memory which no launch was given.
  std::vector<Contents> contents{Contents()};
  std::vector<Launched> launches;
  bool isFull = false;  ///< The later launches are missing.

 private:
  uint32_t add(Contents made);

  llvm::DenseMap<uint64_t, uint32_t> latest_;  ///< By the hash of their bytes.
  uint64_t bytes_ = 0;
};

}  // namespace cutriage::emulated
