// Who last wrote each cell of global memory during one launch.
#pragma once

#include <atomic>
#include <bit>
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
  uint64_t bytes : 4;  ///< A bit for each byte of the cell that anyone wrote.
  uint64_t atomic : 1;
};

class GlobalShadow {
 public:
  using Cell = std::atomic<GlobalWrite>;

  GlobalShadow(Board &board, unsigned smallestStore)
      : board_(board), finestShift_(std::countr_zero(smallestStore)), cells_(kSlots) {}
  GlobalShadow(const GlobalShadow &) = delete;
  ~GlobalShadow();

  /// A cell is as small as the kernel's smallest store, but a word in a large buffer.
  unsigned cellShift(uint64_t slot) const {
    return board_.buffers[slot].bytes >> finestShift_ > kMostNarrowCells ? 2 : finestShift_;
  }
  bool isFine(uint64_t slot) const { return cellShift(slot) == finestShift_; }

  /// Null for a buffer that nothing has written.
  Cell *find(uint64_t slot) const { return cells_[slot].load(std::memory_order_acquire); }
  /// Only the pages that are touched take memory.
  Cell *obtain(uint64_t slot) {
    Cell *cells = find(slot);
    return cells ? cells : map(slot);
  }
  /// Called for the first write to a cell.
  void touch(Cell *cells, uint64_t slot, uint64_t cell) const {
    pagesOf(cells, slot)[cell / kPageCells].store(true, std::memory_order_relaxed);
  }

  /// Fills every buffer that has a shadow with unknown words, but for the writes that `stands`.
  void forgetUnless(llvm::function_ref<bool(GlobalWrite)> stands);

 private:
  static constexpr uint64_t kPageCells = 512, kMostNarrowCells = 16 << 20;

  uint64_t pageCount(uint64_t slot) const {
    return (board_.buffers[slot].bytes >> cellShift(slot)) / kPageCells + 1;
  }
  uint64_t mappedBytes(uint64_t slot) const {
    return pageCount(slot) * (kPageCells * sizeof(Cell) + 1);
  }
  std::atomic<bool> *pagesOf(Cell *cells, uint64_t slot) const {
    return reinterpret_cast<std::atomic<bool> *>(cells + pageCount(slot) * kPageCells);
  }
  Cell *map(uint64_t slot);

  Board &board_;
  unsigned finestShift_;
  std::vector<std::atomic<Cell *>> cells_;
  std::mutex mutex_;
  std::vector<uint64_t> slots_;
};

}  // namespace cutriage::emulated
