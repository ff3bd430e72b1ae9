// What the worker and the emulated device share: one segment of memory, which starts with a
// `Board`. The worker fills in the board, sends a line, and waits for a line in return.
#pragma once

#include <cstdint>

#include "cuda/gpus.h"

namespace cutriage::emulated {

/// A device address names its buffer, and no process can dereference one.
constexpr uint64_t kDeviceBit = uint64_t{1} << 54;
constexpr unsigned kSlotShift = 36;
constexpr uint64_t kSlots = 1 << 14;

/// A buffer starts in the middle of its slot, so that a stray index still names it.
constexpr uint64_t startOf(uint64_t slot) {
  return kDeviceBit | slot << kSlotShift | uint64_t{1} << (kSlotShift - 1);
}
/// At least kSlots for an address that is not the device's.
constexpr uint64_t slotOf(uint64_t address) { return (address ^ kDeviceBit) >> kSlotShift; }

/// Fills what work that was left out would have written. It is NaN in every floating-point type.
constexpr uint32_t kUnknownWord = 0x7FFD7FFD;

struct Buffer {
  uint64_t offset;  ///< In the segment.
  uint64_t bytes;
  bool live;
  bool partial;  ///< It may hold unknown words.
};

struct Parameter {
  uint32_t offset, bytes;
};

constexpr uint32_t kMostParameters = 1024;

enum class Call : uint32_t {
  MeasureVariables,     ///< Gives `bytes`, for all variables of the code.
  InitializeVariables,  ///< Those at `variables`.
  FindVariable,         ///< Gives `offset` and `bytes`.
  DescribeKernel,       ///< Gives `parameters`, `mostThreads`, and the static shared `bytes`.
  Launch,
};

enum class State : uint32_t {
  Running,
  Abandoned,  ///< Nothing more is known, as the work budget is spent or the host saw unknown words.
  Unsupported,
  Hung,
  Faulted,
};

struct Board {
  State state;
  int32_t error;  ///< The cudaError_t of a fault.
  uint32_t fill;  ///< What fresh memory holds.

  Call call;
  char code[4096];   ///< The path of the device code.
  char name[16384];  ///< Of the kernel or the variable.
  uint64_t variables;
  uint32_t grid[3], block[3];
  uint32_t cluster[3];  ///< Zeros where the launch does not give it.
  bool isCooperative;
  uint64_t sharedBytes;
  alignas(16) unsigned char arguments[limits::parameterBytes];

  uint64_t offset, bytes;
  uint32_t mostThreads, parameterCount;
  Parameter parameters[kMostParameters];

  Buffer buffers[kSlots];
};

constexpr uint64_t kFirstBufferOffset = uint64_t{2} << 20;
static_assert(sizeof(Board) <= kFirstBufferOffset);

}  // namespace cutriage::emulated
