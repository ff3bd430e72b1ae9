// One launch: which of its blocks run, and what they met.
#pragma once

#include <optional>

#include "cuda/faults.h"
#include "emulator/device/hooks.h"
#include "emulator/shim/protocol.h"

namespace cutriage::emulated {

enum class Schedule {
  InOrder,   ///< Each thread runs until it must wait, and each block to its end.
  Reversed,  ///< The same from the last thread and the last block.
  Lockstep,  ///< Lanes go together, and warps of several blocks take turns, as on a GPU.
};

struct Witness {
  cuda::Fault fault = cuda::Fault::Trap;
  std::string message;
  unsigned line = 0, otherLine = 0;
  /// Its fault is known only at the end of the launch, from all of its races.
  std::optional<cuda::Race> race;
  MemorySpace space = MemorySpace::Shared;  ///< Of the race.
};

/// What ended a launch before its time.
struct Ending {
  State state = State::Faulted;
  int error = 0;  ///< The cudaError_t of a fault.
  Witness witness;
};

struct Observations {
  std::vector<Witness> witnesses;
  std::optional<Ending> ending;
  bool raced = false;  ///< Another schedule may compute something else.
  std::set<unsigned> lines;

  /// Keeps one witness for each fault and line, and each race.
  void add(Witness witness);
  void merge(Observations other);
};

/// In steps: an access, an iteration of a loop, or a turn of a thread.
struct Budget {
  int64_t whole = 0;  ///< A launch that is expected to fit runs whole.
  int64_t part = 0;   ///< For the chosen blocks of any other.
  int64_t block = 0;  ///< For one block.
};

struct LaunchOptions {
  Schedule schedule = Schedule::InOrder;
  Budget budget;
  unsigned cores = 1;
};

struct LaunchResult {
  Observations seen;
  uint64_t blocks = 0, finishedBlocks = 0;
  int64_t steps = 0;
};

/// Runs the launch on the board. Whatever the blocks that did not finish might have written becomes
/// unknown words.
LaunchResult launch(const Kernel &kernel, Board &board, const LaunchOptions &options);

}  // namespace cutriage::emulated
