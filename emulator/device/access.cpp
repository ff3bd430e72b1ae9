// Every load, store and atomic: where it lands, and the checks of bounds, initialization and races.
#include <cstring>
#include <span>

#include "emulator/device/block.h"
#include "llvm/Support/FormatVariadic.h"

namespace cutriage::emulated {
namespace {

using cuda::Fault;
using Kind = Site::Kind;

/// PyTorch takes memory from the GPU in large pieces, so a near miss lands in some other tensor.
constexpr int64_t kReadableDistance = int64_t{256} << 20, kWritableDistance = int64_t{2} << 20;
/// The driver keeps the start of the shared window, and a thread's stack has room around its
/// arrays.
constexpr int64_t kSharedBefore = 1024, kLocalAround = 512;

constexpr uint64_t kLowestHostAddress = 4 << 20;

enum Checker : uint8_t { kBounds = 1, kInitialization = 2, kPendingCopies = 4 };

struct Access {
  Thread &thread;
  Block &block;
  const Site &site;
  uint64_t address;
  uint64_t value;  ///< To be stored.

  bool isFirst(Checker checker) const {
    uint8_t &reported = block.reported[site.id];
    if ((reported & checker) != 0 || block.hasStopped()) return false;
    reported |= checker;
    return true;
  }
};

uint64_t readBytes(const char *from, unsigned bytes) {
  uint64_t value = 0;
  if (bytes == 4)
    std::memcpy(&value, from, 4);
  else
    std::memcpy(&value, from, bytes);
  return value;
}

bool holds(const char *place, unsigned bytes, uint32_t word) {
  const uint64_t pattern =
      (uint64_t{word} << 32 | word) >> 8 * (reinterpret_cast<uintptr_t>(place) & 1);
  return readBytes(place, std::min(bytes, 4U)) ==
         (pattern & (bytes >= 4 ? UINT32_MAX : (1U << 8 * bytes) - 1));
}

const char *verbOf(Kind kind) {
  return kind == Kind::Load ? "reads" : kind == Kind::Store ? "writes" : "updates";
}

const char *wordsFor(MemorySpace space) {
  if (space == MemorySpace::Shared || space == MemorySpace::DynamicShared) return "shared memory";
  return space == MemorySpace::Local ? "a local array" : "a global buffer";
}

/// "block (0,0,0), thread (1,0,0) reads tile[33]"
std::string tell(const Access &access, int64_t offset, MemorySpace space) {
  const Site &site = access.site;
  const int64_t index = (offset - site.begin) / site.bytes;
  const std::string element =
      site.text.empty() ? llvm::formatv("element {0} of {1}", index, wordsFor(space)).str()
                        : llvm::formatv("{0}[{1}]", site.text, index).str();
  return llvm::formatv("{0} {1} {2}", access.block.describe(access.thread.number, access.block.run),
                       verbOf(site.kind), element);
}

char *nowhere(const Access &access) {
  const uint32_t words[] = {access.block.board.fill, access.block.board.fill};
  std::memcpy(access.block.nowhere, words, sizeof words);
  return access.block.nowhere;
}

[[gnu::cold]] char *fault(const Access &access, int error, Fault which, const std::string &what) {
  access.block.end({State::Faulted, error, {which, what, access.site.line}});
  return nowhere(access);
}

[[gnu::cold]] char *faultAt(const Access &access, int error, Fault which,
                            const std::string &where) {
  return fault(
      access, error, which,
      llvm::formatv("{0} {1} {2}", access.block.describe(access.thread.number, access.block.run),
                    verbOf(access.site.kind), where));
}

/// `size` is that of the variable or the buffer.
[[gnu::cold]] char *overrun(const Access &access, int64_t offset, uint64_t size, MemorySpace space,
                            bool faults) {
  if (!faults && !access.isFirst(kBounds)) return nowhere(access);
  const int64_t count = size / access.site.bytes;
  const Fault which = cuda::faultOfOverrun(
      space, llvm::divideFloorSigned(offset - access.site.begin, access.site.bytes), count);
  const std::string message =
      llvm::formatv("{0}, which has {1} elements", tell(access, offset, space), count);
  if (faults) return fault(access, kIllegalAddress, which, message);
  access.block.seen.add({which, message, access.site.line});
  return nowhere(access);
}

[[gnu::cold]] void uninitialized(const Access &access, int64_t offset, MemorySpace space) {
  if (access.isFirst(kInitialization))
    access.block.seen.add({Fault::Unwritten,
                           tell(access, offset, space) + ", which nothing has written",
                           access.site.line});
}

/// `write` is from before this block, so it is none or still pending.
[[gnu::cold]] void unwrittenInShared(const Access &access, int64_t offset, SharedAccess write) {
  if (write.clock != SharedAccess::kPending)
    return uninitialized(access, offset, MemorySpace::Shared);
  if (!access.isFirst(kPendingCopies)) return;
  Block &block = access.block;
  const unsigned line = block.grid.kernel.sites[write.site].line;
  block.seen.add({Fault::PendingCopy,
                  llvm::formatv("{0} before {1} has waited for its asynchronous copy on line {2}",
                                tell(access, offset, MemorySpace::Shared),
                                block.describe(write.thread, block.run), line),
                  access.site.line, line});
}

[[gnu::cold]] void race(const Access &access, int64_t offset, MemorySpace space, uint32_t otherRun,
                        uint32_t otherThread, uint32_t otherSite) {
  Block &block = access.block;
  const Site &site = access.site, &other = block.grid.kernel.sites[otherSite];
  // In shared memory a barrier can order any two threads, as a cluster has one too.
  const bool sameBlock = otherRun == block.run || space == MemorySpace::Shared;
  const bool sameWarp =
      otherRun == block.run && otherThread / kWarpSize == access.thread.number / kWarpSize;
  if (block.hasStopped() || site.readsFlag || other.readsFlag ||
      !block.races.insert({site.id, otherSite << 2 | sameBlock << 1 | sameWarp}).second)
    return;
  block.seen.raced = true;
  const cuda::Race::Place here{site.line, site.id}, there{other.line, other.id};
  block.seen.add({Fault::RaceInBlock,
                  llvm::formatv("{0}, and nothing orders that after {1}, which {2} it on line {3}",
                                tell(access, offset, space), block.describe(otherThread, otherRun),
                                verbOf(other.kind), other.line),
                  site.line, other.line,
                  cuda::Race{here, there, site.kind == other.kind, sameBlock, sameWarp}, space});
}

bool changesNothing(const Access &access, const char *place) {
  const unsigned bytes = access.site.bytes;
  return access.site.kind == Kind::Store &&
         readBytes(place, bytes) == (access.value & (~uint64_t{0} >> (64 - 8 * bytes)));
}

/// It is checked against what the other block's own threads have done so far. Only the cluster's
/// barrier is known to order the two.
[[gnu::cold]] char *inPeer(const Access &access, Block &peer, int64_t offset) {
  const Site &site = access.site;
  if (offset + site.bytes > peer.sharedBytes)
    return overrun(access, offset, peer.sharedBytes, MemorySpace::Shared, true);
  char *place = peer.shared.data() + offset;
  const auto conflict = [&](const SharedAccess &other) {
    if (other.clock >= peer.gangClock && !peer.grid.kernel.hasMbarriers &&
        !changesNothing(access, place))
      race(access, offset, MemorySpace::Shared, peer.run, other.thread, other.site);
  };
  for (Block::SharedCell &cell :
       std::span(peer.sharedCells)
           .subspan(offset >> peer.cellShift, site.bytes >> peer.cellShift)) {
    if (site.kind != Kind::Store && cell.write.clock < peer.startClock)
      unwrittenInShared(access, offset, cell.write);
    if (site.kind != Kind::Atomic || !cell.atomic) conflict(cell.write);
    if (site.kind == Kind::Load) continue;
    conflict(cell.read);
    cell.write = {.clock = peer.startClock};
  }
  return place;
}

template <Kind Action>
[[gnu::always_inline]] inline char *inShared(const Access &access, int64_t offset) {
  constexpr auto kSpace = MemorySpace::Shared;
  Block &block = access.block;
  const Site &site = access.site;
  const int64_t end = std::min(site.end, block.sharedBytes);
  if (offset < site.begin || offset + site.bytes > end) [[unlikely]] {
    if (const auto [owner, within] = block.ownerOf(access.address); owner != &block)
      return inPeer(access, *owner, within);
    const bool exists = offset >= 0 && offset + site.bytes <= std::ssize(block.shared);
    char *stray = overrun(access, offset, end - site.begin,
                          site.end == UINT32_MAX && block.grid.kernel.hasDynamicShared
                              ? MemorySpace::DynamicShared
                              : kSpace,
                          !exists && (offset >= 0 || offset < -kSharedBefore));
    return exists ? block.shared.data() + offset : stray;
  }

  char *place = block.shared.data() + offset;
  const uint32_t thread = access.thread.number;
  const SharedAccess now{block.clock, static_cast<uint16_t>(thread),
                         static_cast<uint16_t>(site.id)};
  const auto conflict = [&](const SharedAccess &other) {
    if (block.isConcurrent(thread, other.thread, other.clock) && !changesNothing(access, place))
        [[unlikely]]
      race(access, offset, kSpace, block.run, other.thread, other.site);
  };
  Block::SharedCell *cell = &block.sharedCells[offset >> block.cellShift];
  for (const Block::SharedCell *last = cell + (site.bytes >> block.cellShift); cell != last;
       ++cell) {
    if (Action != Kind::Store && cell->write.clock < block.startClock) [[unlikely]]
      unwrittenInShared(access, offset, cell->write);
    if (Action != Kind::Atomic || !cell->atomic) conflict(cell->write);
    if constexpr (Action == Kind::Load) {
      if (cell->read.thread == thread ||
          !block.isConcurrent(thread, cell->read.thread, cell->read.clock))
        cell->read = now;
    } else {
      conflict(cell->read);
      cell->write = now;
      cell->atomic = Action == Kind::Atomic;
    }
  }
  return place;
}

template <Kind Action>
char *inLocal(const Access &access, int64_t offset) {
  constexpr auto kSpace = MemorySpace::Local;
  if (Action == Kind::Atomic)
    return faultAt(access, kInvalidAddressSpace, Fault::LocalAtomic,
                   "a local variable with an atomic");
  const Site &site = access.site;
  const int64_t size = access.block.grid.kernel.localBytes, end = std::min<int64_t>(site.end, size);
  if (offset < site.begin || offset + site.bytes > end) [[unlikely]] {
    char *stray = overrun(access, offset, end - site.begin, kSpace,
                          offset < -kLocalAround || offset > size + kLocalAround);
    return offset >= 0 && offset + site.bytes <= size ? access.thread.local + offset : stray;
  }
  char *place = access.thread.local + offset;
  const uint32_t fill = access.block.board.fill;
  if (Action == Kind::Load && fill != 0 && holds(place, site.bytes, fill)) [[unlikely]]
    uninitialized(access, offset, kSpace);
  return place;
}

template <Kind Action>
void trackGlobal(const Access &access, uint64_t slot, int64_t offset, const char *place,
                 GlobalShadow::Cell *cells) {
  Block &block = access.block;
  const Site &site = access.site;
  const uint32_t thread = access.thread.number, clock = block.clock - block.startClock;
  const unsigned shift = block.grid.shadow.cellShift(slot), cellBytes = 1U << shift;
  const uint32_t all = (1U << cellBytes) - 1;
  for (uint64_t at = offset, end = offset + site.bytes; at < end; at = (at | (cellBytes - 1)) + 1) {
    const uint32_t bytes =
        ((1U << std::min<uint64_t>(end - at, 4)) - 1) << (at & (cellBytes - 1)) & all;
    const GlobalWrite last = cells[at >> shift].load(std::memory_order_relaxed);
    // Where stores are narrower than a cell, it knows only who wrote some of its bytes.
    if (last.bytes == all && (bytes == all || block.grid.shadow.isFine(slot)) &&
        (Action != Kind::Atomic || !last.atomic || (site.isForOneBlock && last.run != block.run))) {
      const bool unordered =
          last.run != block.run
              ? !block.grid.kernel.hasFences && !block.hasMetSince(last)
              : clock < GlobalWrite::kLastClock &&
                    block.isConcurrent(thread, last.thread, block.startClock + last.clock);
      if (unordered && !changesNothing(access, place)) [[unlikely]]
        race(access, offset, MemorySpace::Global, last.run, last.thread, last.site);
    }
    if constexpr (Action != Kind::Load) {
      if (last.run == 0) block.grid.shadow.touch(cells, slot, at >> shift);
      cells[at >> shift].store(
          {block.run, thread, std::min<uint64_t>(site.id, GlobalWrite::kLastSite),
           std::min<uint64_t>(clock, GlobalWrite::kLastClock), last.bytes | bytes,
           static_cast<uint64_t>(Action == Kind::Atomic || last.atomic)},
          std::memory_order_relaxed);
    }
  }
}

template <Kind Action>
[[gnu::always_inline]] inline char *inGlobal(const Access &access, uint64_t slot) {
  constexpr auto kSpace = MemorySpace::Global;
  Block &block = access.block;
  const Site &site = access.site;
  const Buffer &buffer = block.board.buffers[slot];
  const int64_t offset = access.address - startOf(slot),
                end = site.space == Space::Module ? site.end : buffer.bytes;
  if (!buffer.live) [[unlikely]]
    return faultAt(access, kIllegalAddress, Fault::FreedMemory, "memory that has been freed");
  if (offset < site.begin || offset + site.bytes > end) [[unlikely]] {
    const int64_t reach = Action == Kind::Load ? kReadableDistance : kWritableDistance;
    char *stray =
        overrun(access, offset, end - site.begin, site.isConstant ? MemorySpace::Constant : kSpace,
                offset < -reach || offset > end + reach);
    if (offset < 0 || offset + site.bytes > static_cast<int64_t>(buffer.bytes)) return stray;
  }

  char *place = reinterpret_cast<char *>(&block.board) + buffer.offset + offset;
  if constexpr (Action != Kind::Store) {
    if (buffer.partial && holds(place, site.bytes, kUnknownWord)) [[unlikely]] {
      block.stop();
      return nowhere(access);
    }
    if (site.bytes >= 2 && block.board.fill != 0 && holds(place, site.bytes, block.board.fill))
        [[unlikely]]
      uninitialized(access, offset, kSpace);
  }
  if (GlobalShadow::Cell *cells =
          Action == Kind::Load ? block.grid.shadow.find(slot) : block.grid.shadow.obtain(slot))
    trackGlobal<Action>(access, slot, offset, place, cells);
  return place;
}

[[gnu::cold]] char *misaligned(const Access &access, unsigned alignment) {
  return faultAt(access, kMisalignedAddress, Fault::Misaligned,
                 llvm::formatv("an address {0} bytes past a multiple of {1}",
                               access.address % alignment, alignment));
}

constexpr uint64_t kWindow = uint64_t{1} << 40;
bool isNear(uint64_t address, uint64_t start) { return address - start + kWindow < 2 * kWindow; }

template <Kind Action>
[[gnu::always_inline]] inline char *locate(Thread &thread, uint64_t address, const Site &site,
                                           uint64_t value = 0) {
  Block &block = *thread.block;
  const Access access{thread, block, site, address, value};
  if (--block.registers.fuel < 0) [[unlikely]]
    return block.nowhere;
  if ((address & (site.alignment - 1)) != 0) [[unlikely]]
    return misaligned(access, site.alignment);
  if (const uint64_t slot = slotOf(address); slot < kSlots) return inGlobal<Action>(access, slot);
  if (isNear(address, kSharedStart)) return inShared<Action>(access, address - kSharedStart);
  if (isNear(address, kLocalStart)) return inLocal<Action>(access, address - kLocalStart);
  if (address < kLowestHostAddress)
    return faultAt(access, kIllegalAddress, cuda::faultOfOverrun(MemorySpace::Null),
                   "through a null pointer");
  return faultAt(
      access, kIllegalAddress,
      cuda::faultOfOverrun(address < kLocalStart ? MemorySpace::Host : MemorySpace::Null),
      "through a pointer that is not into device memory");
}

}  // namespace

uint64_t load(Thread *thread, uint64_t address, const Site *site) {
  return readBytes(locate<Kind::Load>(*thread, address, *site), site->bytes);
}

void store(Thread *thread, uint64_t address, const Site *site, uint64_t value) {
  char *place = locate<Kind::Store>(*thread, address, *site, value);
  if (site->bytes == 4)
    std::memcpy(place, &value, 4);
  else
    std::memcpy(place, &value, site->bytes);
}

uint64_t spaceOf(Thread * /*thread*/, uint64_t address) {
  return static_cast<uint64_t>(slotOf(address) < kSlots        ? MemorySpace::Global
                               : isNear(address, kSharedStart) ? MemorySpace::Shared
                               : isNear(address, kLocalStart)  ? MemorySpace::Local
                                                               : MemorySpace::Null);
}

void checkAlignment(Thread *thread, uint64_t address, uint64_t alignment, const Site *site) {
  if (address % alignment != 0) misaligned({*thread, *thread->block, *site, address}, alignment);
}

void *locateAtomic(Thread *thread, uint64_t address, const Site *site) {
  return locate<Kind::Atomic>(*thread, address, *site);
}

}  // namespace cutriage::emulated
