#include "emulator/device/journal.h"

#include <cstring>

namespace cutriage::emulated {

std::vector<Journal::Held> Journal::heldIn(const Board &board) const {
  std::vector<Held> held;
  for (const uint64_t slot : slots_) {
    const auto &buffer = board.buffers[slot];
    held.push_back({slot,
                    {reinterpret_cast<const char *>(&board) + buffer.offset, buffer.bytes},
                    buffer.partial});
  }
  return held;
}

void Journal::begin(const Board &board, uint32_t argumentBytes, const LaunchOptions &options) {
  std::vector<uint64_t> addresses(argumentBytes / sizeof(uint64_t));
  std::memcpy(addresses.data(), board.arguments, addresses.size() * sizeof(uint64_t));
  addresses.push_back(board.variables);
  slots_.clear();
  for (const uint64_t address : addresses)
    if (const uint64_t slot = slotOf(address); slot < kSlots && board.buffers[slot].live)
      slots_.push_back(slot);
  open(heldIn(board));
  if (!isFull)
    setups.push_back({{reinterpret_cast<const char *>(&board), offsetof(Board, buffers)}, options});
}

void Journal::end(const Board &board) { close(heldIn(board)); }

}  // namespace cutriage::emulated
