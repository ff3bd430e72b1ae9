#include "emulator/device/journal.h"

#include <cstring>

#include "llvm/Support/xxhash.h"

namespace cutriage::emulated {
namespace {

constexpr uint64_t kMostJournalBytes = uint64_t{512} << 20;
constexpr size_t kMostLaunches = 256;

llvm::StringRef bytesIn(const Board &board, uint64_t slot) {
  return {reinterpret_cast<const char *>(&board) + board.buffers[slot].offset,
          board.buffers[slot].bytes};
}

}  // namespace

uint32_t Journal::add(Contents made) {
  bytes_ += made.bytes.size();
  latest_[llvm::xxh3_64bits(made.bytes)] = contents.size();
  contents.push_back(std::move(made));
  return contents.size() - 1;
}

void Journal::open(const Board &board, uint32_t argumentBytes, const LaunchOptions &options) {
  std::vector<uint64_t> addresses(argumentBytes / sizeof(uint64_t));
  std::memcpy(addresses.data(), board.arguments, addresses.size() * sizeof(uint64_t));
  addresses.push_back(board.variables);
  Launched launched{{reinterpret_cast<const char *>(&board), offsetof(Board, buffers)}, options};
  for (const uint64_t address : addresses) {
    const uint64_t slot = slotOf(address);
    if (slot >= kSlots || !board.buffers[slot].live) continue;
    const llvm::StringRef bytes = bytesIn(board, slot);
    isFull |= launches.size() == kMostLaunches || bytes_ + bytes.size() > kMostJournalBytes;
    if (isFull) return;
    const uint32_t known = latest_.lookup(llvm::xxh3_64bits(bytes));
    launched.before[slot] =
        known != 0 ? known : add({.bytes = bytes.str(), .partial = board.buffers[slot].partial});
  }
  launches.push_back(std::move(launched));
}

void Journal::close(const Board &board) {
  if (isFull) return;
  Launched &launched = launches.back();
  for (const auto [slot, before] : launched.before)
    if (const llvm::StringRef bytes = bytesIn(board, slot); bytes != contents[before].bytes)
      launched.after[slot] = add({bytes.str(), static_cast<int>(launches.size()) - 1, before, slot,
                                  board.buffers[slot].partial});
}

}  // namespace cutriage::emulated
