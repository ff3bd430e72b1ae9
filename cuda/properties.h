// What the CUDA runtime answers about a GPU. The emulator's shim compiles this file too.
#pragma once

#include <optional>
#include <vector>

#include "cuda/gpus.h"

/// Each field of cudaDeviceProp, the cudaDeviceAttr of its first value, and its values.
#define CUTRIAGE_DEVICE_PROPERTIES(PROPERTY, gpu)                               \
  PROPERTY(maxThreadsPerBlock, 1, limits::blockThreads)                         \
  PROPERTY(maxThreadsDim, 2, limits::block.x, limits::block.y, limits::block.z) \
  PROPERTY(maxGridSize, 5, limits::grid.x, limits::grid.y, limits::grid.z)      \
  PROPERTY(sharedMemPerBlock, 8, limits::defaultSharedBytes)                    \
  PROPERTY(totalConstMem, 9, limits::constantBytes)                             \
  PROPERTY(warpSize, 10, kWarpSize)                                             \
  PROPERTY(regsPerBlock, 12, limits::registers)                                 \
  PROPERTY(multiProcessorCount, 16, (gpu).multiprocessors)                      \
  PROPERTY(concurrentKernels, 31, 1)                                            \
  PROPERTY(l2CacheSize, 38, (gpu).l2Bytes)                                      \
  PROPERTY(maxThreadsPerMultiProcessor, 39, (gpu).threadsPerMultiprocessor)     \
  PROPERTY(major, 75, (gpu).architecture / 10)                                  \
  PROPERTY(minor, 76, (gpu).architecture % 10)                                  \
  PROPERTY(sharedMemPerMultiprocessor, 81, (gpu).sharedPerMultiprocessor)       \
  PROPERTY(regsPerMultiprocessor, 82, limits::registers)                        \
  PROPERTY(cooperativeLaunch, 95, 1)                                            \
  PROPERTY(sharedMemPerBlockOptin, 97, (gpu).optInSharedBytes)                  \
  PROPERTY(maxBlocksPerMultiProcessor, 106, (gpu).blocksPerMultiprocessor)      \
  PROPERTY(reservedSharedMemPerBlock, 111, (gpu).reservedSharedBytes())         \
  PROPERTY(totalGlobalMem, 0, static_cast<int64_t>((gpu).memoryBytes))

namespace cutriage {

/// What cudaDeviceGetAttribute gives, where that is known. No attribute has the number 0.
inline std::optional<int64_t> attributeOf(const Gpu &gpu, int64_t attribute) {
#define FIND(field, first, ...)                                                    \
  if (const std::vector<int64_t> values{__VA_ARGS__};                              \
      attribute > 0 && static_cast<uint64_t>(attribute - (first)) < values.size()) \
    return values[attribute - (first)];
  CUTRIAGE_DEVICE_PROPERTIES(FIND, gpu)
#undef FIND
  return std::nullopt;
}

}  // namespace cutriage
