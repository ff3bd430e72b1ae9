// Device memory: buffers in the shared segment, under addresses that host code cannot dereference.
#pragma once

#include <c10/util/Exception.h>

#include <algorithm>
#include <cwchar>
#include <deque>
#include <map>

#include "device.h"

namespace cutriage::emulated {

/// As in PyTorch's allocator.
constexpr uint64_t kAlignment = 512;
/// Released buffers are reused only above this, since a kernel may still be given a temporary's.
constexpr uint64_t kReuseAbove = uint64_t{1} << 30;

inline uint64_t segmentBytes = 0;
inline std::map<uint64_t, uint64_t> takenRanges;  // From start to end, in the segment.
inline std::deque<uint64_t> releasedSlots;
inline uint64_t lastSlot = 0;
/// Pinned and managed buffers, by the address at which the host has them.
inline std::map<uint64_t, uint64_t> mappedSlots;

inline uint64_t addressOf(const void *pointer) { return reinterpret_cast<uint64_t>(pointer); }
inline void *pointerTo(uint64_t address) {
  return reinterpret_cast<void *>(address);  // NOLINT(performance-no-int-to-ptr)
}
inline bool isOnDevice(const void *pointer) { return slotOf(addressOf(pointer)) < kSlots; }
inline uint64_t padded(uint64_t bytes) { return (bytes / kAlignment + 1) * kAlignment; }

/// What the device calls an address in pinned or managed memory. Any other stays as it is.
inline uint64_t deviceAddressOf(uint64_t address) {
  const auto after = mappedSlots.upper_bound(address);
  if (after == mappedSlots.begin()) return address;
  const auto [start, slot] = *std::prev(after);
  return address - start < padded(board->buffers[slot].bytes) ? startOf(slot) + (address - start)
                                                              : address;
}
inline uint64_t slotAt(const void *pointer) { return slotOf(deviceAddressOf(addressOf(pointer))); }
inline bool isMapped(const void *pointer) {
  return !isOnDevice(pointer) && slotAt(pointer) < kSlots;
}
inline Buffer &bufferOf(const void *pointer) { return board->buffers[slotAt(pointer)]; }
inline uint64_t offsetInBuffer(const void *pointer) {
  return deviceAddressOf(addressOf(pointer)) - startOf(slotAt(pointer));
}

/// Where the host can reach `bytes` at a device address; null unless they are all in a buffer.
inline char *hostView(const void *pointer, uint64_t bytes) {
  if (slotAt(pointer) >= kSlots) return nullptr;
  const Buffer &buffer = bufferOf(pointer);
  const uint64_t offset = offsetInBuffer(pointer);
  if (!buffer.live || offset > buffer.bytes || bytes > buffer.bytes - offset) return nullptr;
  return reinterpret_cast<char *>(board) + buffer.offset + offset;
}

inline void fillBuffer(const void *pointer, uint32_t word) {
  const Buffer &buffer = bufferOf(pointer);
  char *start = reinterpret_cast<char *>(board) + buffer.offset;
  std::wmemset(reinterpret_cast<wchar_t *>(start), static_cast<wchar_t>(word),
               padded(buffer.bytes) / sizeof word);
}

inline void freeSlot(uint64_t slot) {
  takenRanges.erase(board->buffers[slot].offset);
  mappedSlots.erase(addressOf(board) + board->buffers[slot].offset);
  board->buffers[slot].live = false;
}

inline void reclaimReleased() {
  for (const uint64_t slot : releasedSlots) freeSlot(slot);
  releasedSlots.clear();
}

inline uint64_t firstGap(uint64_t bytes) {
  uint64_t start = kFirstBufferOffset;
  for (const auto &[begin, end] : takenRanges) {
    if (begin - start >= bytes) break;
    start = end;
  }
  return start;
}

/// Its contents are left to the caller.
inline void *allocate(uint64_t bytes) {
  TORCH_CHECK_WITH(OutOfMemoryError, bytes <= model().memoryBytes, "CUDA error: out of memory");
  if (firstGap(padded(bytes)) + bytes > kReuseAbove || releasedSlots.size() > kSlots / 16)
    reclaimReleased();
  const uint64_t offset = firstGap(padded(bytes));
  if (offset + padded(bytes) > segmentBytes || takenRanges.size() == kSlots)
    refuse("it needs more device memory than the CPU runner has");
  do lastSlot = (lastSlot + 1) % kSlots;
  while (board->buffers[lastSlot].live);
  takenRanges[offset] = offset + padded(bytes);
  board->buffers[lastSlot] = {offset, bytes, true, false};
  return pointerTo(startOf(lastSlot));
}

inline void *allocateFresh(uint64_t bytes) {
  void *pointer = allocate(bytes);
  fillBuffer(pointer, board->fill);
  return pointer;
}

/// Gives the host's address of a buffer that both sides may use from now on.
inline void *mapForHost(void *pointer) {
  char *start = hostView(pointer, 0);
  mappedSlots[addressOf(start)] = slotAt(pointer);
  return start;
}

inline void release(void *pointer) { releasedSlots.push_back(slotAt(pointer)); }

/// Host code may branch on what it reads, so nothing is known after it has read unknown words.
inline void noteHostRead(const void *pointer) {
  if (bufferOf(pointer).partial && board->state == State::Running) board->state = State::Abandoned;
}

}  // namespace cutriage::emulated
