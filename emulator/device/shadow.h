// Who last wrote each word of global memory during one launch.
#pragma once

#include <atomic>
#include <mutex>
#include <vector>

#include "emulator/shim/protocol.h"
#include "llvm/ADT/STLFunctionalExtras.h"

namespace cutriage::emulated {

struct GlobalWrite {
  static constexpr uint64_t kMostRuns = (1 << 24) - 1, kLastClock = (1 << 14) - 1,
                            kLastSite = (1 << 11) - 1;
  uint64_t run : 24;  ///< The block's turn in the launch, from 1; 0 for no write.
  uint64_t thread : 10;
  uint64_t site : 11;
  uint64_t clock : 14;
  uint64_t bytes : 4;  ///< A bit for each byte of the word that anyone wrote.
  uint64_t atomic : 1;
};

class GlobalShadow {
 public:
  using Cell = std::atomic<GlobalWrite>;

  explicit GlobalShadow(Board &board) : board_(board), cells_(kSlots) {}
  GlobalShadow(const GlobalShadow &) = delete;
  ~GlobalShadow();

  /// Null for a buffer that nothing has written.
  Cell *find(uint64_t slot) const { return cells_[slot].load(std::memory_order_acquire); }
  /// Only the pages that are touched take memory.
  Cell *obtain(uint64_t slot) {
    Cell *cells = find(slot);
    return cells ? cells : map(slot);
  }
  /// Called for the first write to a word.
  void touch(Cell *cells, uint64_t slot, uint64_t word) const {
    pagesOf(cells, slot)[word / kPageWords].store(true, std::memory_order_relaxed);
  }

  /// Fills every buffer that has a shadow with unknown words, but for the writes that `stands`.
  void forgetUnless(llvm::function_ref<bool(GlobalWrite)> stands);

 private:
  static constexpr uint64_t kPageWords = 512;

  uint64_t pageCount(uint64_t slot) const {
    return board_.buffers[slot].bytes / 4 / kPageWords + 1;
  }
  uint64_t mappedBytes(uint64_t slot) const {
    return pageCount(slot) * (kPageWords * sizeof(Cell) + 1);
  }
  std::atomic<bool> *pagesOf(Cell *cells, uint64_t slot) const {
    return reinterpret_cast<std::atomic<bool> *>(cells + pageCount(slot) * kPageWords);
  }
  Cell *map(uint64_t slot);

  Board &board_;
  std::vector<std::atomic<Cell *>> cells_;
  std::mutex mutex_;
  std::vector<uint64_t> slots_;
};

}  // namespace cutriage::emulated
