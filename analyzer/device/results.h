// Holds what a program leaves in its results against the reference.
#pragma once

#include "analyzer/device/launch_runner.h"

namespace cutriage::device {

/// What is known of how a buffer came by its contents.
struct History {
  /// What it held before the launches, unless something else has written a part of it since.
  std::optional<Contents> blank;
  std::vector<const LaunchRecord *> writers;
  SourcePos pos;  ///< Of the last of them, or of the allocation.
};

/// The offset in the storage, in elements, of the element that comes `index`-th in row-major order.
int64_t storageIndex(const TensorShape &shape, int64_t index);

/// In row-major order; nothing unless all are exact.
std::optional<std::string> valuesOf(const Pointer &tensor, const Object &object);

/// The argument that each exact value of the result was taken from, as it was and at its own place.
std::optional<BufferId> findCopiedArgument(const DeviceProgram &program, const Pointer &result,
                                           const Object &object);

/// Fills in the comparison and `unwritten`. `expected` is null where there is no reference.
void checkResult(const Pointer &result, const TaskValue *expected, const Object &object,
                 const History &history, Budget &budget, DeviceFacts &facts);

}  // namespace cutriage::device
