// What a kernel's native code sees of the device: a thread's registers, and the functions it calls.
#pragma once

#include <array>

#include "emulator/device/kernel.h"

namespace cutriage::emulated {

class Block;

using Triple = std::array<uint32_t, 3>;

/// The same for all threads of a block.
struct BlockRegisters {
  /// Steps left. A thread returns at the end of a loop's iteration once this is negative.
  int64_t fuel = 0;
  uint64_t variables = 0;
  Triple index{}, size{}, gridSize{}, clusterSize{};
};

struct Thread {
  BlockRegisters *registers = nullptr;
  Triple index{};
  uint32_t lane = 0;
  const Site *waitsAt = nullptr;  ///< The thread stops right after it sets this.
  std::array<uint64_t, cuda::kMostOperands> operands{};  ///< Of that wait.
  cuda::Results results{};                               ///< Of the wait that has just ended.

  Block *block = nullptr;
  uint32_t number = 0;
  void *frame = nullptr;
  char *local = nullptr;

  uint32_t mask() const { return operands[0]; }  ///< Of a collective.
};

uint64_t load(Thread *thread, uint64_t address, const Site *site);
void store(Thread *thread, uint64_t address, const Site *site, uint64_t value);
/// Where the atomic instruction is to act.
void *locateAtomic(Thread *thread, uint64_t address, const Site *site);

// The operations of the same names in cuda/normalize.h.
uint64_t peerPointer(Thread *thread, uint64_t address, uint64_t rank);
uint64_t spaceOf(Thread *thread, uint64_t address);
void checkAlignment(Thread *thread, uint64_t address, uint64_t alignment, const Site *site);
void fence(Thread *thread, uint64_t blockOnly);
void publish(Thread *thread, uint64_t flag);
void observe(Thread *thread, uint64_t flag, uint64_t held);
void pendingCopy(Thread *thread, uint64_t address, uint64_t bytes, uint64_t mbarrier,
                 const Site *site);
void commitCopies(Thread *thread);
void awaitCopies(Thread *thread, uint64_t newest);

/// At a site from Assert on, none of which a thread survives.
void halt(Thread *thread, const Site *site);
/// Room for what a thread keeps while it waits.
void *allocateFrame(Thread *thread, uint64_t bytes);
void noteLine(Thread *thread, uint32_t line);

}  // namespace cutriage::emulated
