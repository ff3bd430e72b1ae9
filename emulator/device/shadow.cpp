#include "emulator/device/shadow.h"

#include <sys/mman.h>

#include <algorithm>

#include "llvm/Support/ErrorHandling.h"

namespace cutriage::emulated {

GlobalShadow::~GlobalShadow() {
  for (const uint64_t slot : slots_) ::munmap(find(slot), mappedBytes(slot));
}

GlobalShadow::Cell *GlobalShadow::map(uint64_t slot) {
  const std::scoped_lock lock(mutex_);
  if (Cell *cells = find(slot)) return cells;
  void *memory = ::mmap(nullptr, mappedBytes(slot), PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED) llvm::report_bad_alloc_error("no room for the race checker");
  ::madvise(memory, mappedBytes(slot), MADV_NOHUGEPAGE);
  slots_.push_back(slot);
  cells_[slot].store(static_cast<Cell *>(memory), std::memory_order_release);
  return find(slot);
}

void GlobalShadow::forgetUnless(llvm::function_ref<bool(GlobalWrite)> stands) {
  for (const uint64_t slot : slots_) {
    Buffer &buffer = board_.buffers[slot];
    buffer.partial = true;
    Cell *cells = find(slot);
    auto *words = reinterpret_cast<uint32_t *>(reinterpret_cast<char *>(&board_) + buffer.offset);
    const uint64_t count = (buffer.bytes + 3) / 4;
    const unsigned shift = cellShift(slot), cellsInWord = 4 >> shift;
    const uint64_t pageWords = kPageCells / cellsInWord;
    for (uint64_t first = 0; first < count; first += pageWords) {
      const uint64_t end = std::min(count, first + pageWords);
      if (!pagesOf(cells, slot)[first / pageWords]) {
        std::fill(words + first, words + end, kUnknownWord);
        continue;
      }
      for (uint64_t word = first; word < end; ++word) {
        uint32_t bytes = 0;
        for (unsigned part = 0; part < cellsInWord; ++part) {
          const GlobalWrite write =
              cells[word * cellsInWord + part].load(std::memory_order_relaxed);
          if (write.run != 0 && stands(write)) bytes |= write.bytes << (part << shift);
        }
        const uint32_t kept = (bytes * 0x204081 & 0x01010101) * 0xFF;  // Each bit becomes a byte.
        words[word] = (words[word] & kept) | (kUnknownWord & ~kept);
      }
    }
  }
}

}  // namespace cutriage::emulated
