#include "debugger/journal.h"

#include "llvm/Support/xxhash.h"

namespace cutriage::debugger {

constexpr uint64_t kMostJournalBytes = uint64_t{512} << 20;
constexpr size_t kMostLaunches = 256;

uint32_t Journal::add(Contents made) {
  bytes_ += made.bytes.size();
  latest_[llvm::xxh3_64bits(made.bytes)] = contents.size();
  contents.push_back(std::move(made));
  return contents.size() - 1;
}

void Journal::open(llvm::ArrayRef<Held> buffers) {
  Launched launched;
  for (const auto &[slot, bytes, partial] : buffers) {
    isFull |= launches.size() == kMostLaunches || bytes_ + bytes.size() > kMostJournalBytes;
    if (isFull) return;
    const uint32_t known = latest_.lookup(llvm::xxh3_64bits(bytes));
    launched.before[slot] = known != 0 ? known : add({.bytes = bytes.str(), .partial = partial});
  }
  if (!isFull) launches.push_back(std::move(launched));
}

void Journal::close(llvm::ArrayRef<Held> buffers) {
  if (isFull) return;
  Launched &launched = launches.back();
  for (const auto &[slot, bytes, partial] : buffers)
    if (const uint32_t before = launched.before.at(slot);
        bytes != contents[before].bytes && !launched.after.contains(slot))
      launched.after[slot] =
          add({bytes.str(), static_cast<int>(launches.size()) - 1, before, slot, partial});
}

}  // namespace cutriage::debugger
