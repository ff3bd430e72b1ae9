// How an address is made from the indices of a thread, and where in the source.
#pragma once

#include <optional>
#include <vector>

#include "analyzer/launch.h"

namespace llvm {
class Instruction;
class Value;
}  // namespace llvm

namespace cutriage::device {

/// The read of that axis's `threadIdx` or `blockIdx` that goes into the address, or null.
const llvm::Instruction *indexReadIn(const llvm::Value &address, LaunchAxis axis);

/// Two terms of a sum that both grow with one axis, as a row and a column on a diagonal do.
struct DoubleUse {
  const llvm::Instruction *first = nullptr, *second = nullptr;
};
std::optional<DoubleUse> doubleUseIn(const llvm::Value &address, LaunchAxis axis);

/// A product that makes a stride from the axis's `blockDim` or `gridDim`, or null.
const llvm::Instruction *strideIn(const llvm::Value &address, LaunchAxis axis);

/// A product of `threadIdx.x` and a constant that `index` is no multiple of, or null.
const llvm::Instruction *spreadIn(const llvm::Value &address, int64_t index);

/// The arithmetic that gives the address its last index, or null.
const llvm::Instruction *indexOf(const llvm::Value &address);

/// What a store or a copy puts into memory.
enum class Stored { Constant, Loaded, Computed };
Stored storedBy(const llvm::Instruction &store);

}  // namespace cutriage::device
