// What a GPU of each architecture offers. The emulator's shim compiles this file too.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

namespace cutriage {

constexpr uint32_t kWarpSize = 32;

struct Dim3 {
  uint32_t x = 1, y = 1, z = 1;
  uint64_t count() const { return uint64_t{x} * y * z; }
  bool isWithin(Dim3 most) const {
    return std::min({x, y, z}) > 0 && x <= most.x && y <= most.y && z <= most.z;
  }
};

/// The limits that all architectures share.
namespace limits {
constexpr uint32_t blockThreads = 1024, registers = 64 << 10;
constexpr Dim3 block{1024, 1024, 64}, grid{2147483647, 65535, 65535};
constexpr uint64_t defaultSharedBytes = 48 << 10, constantBytes = 64 << 10, parameterBytes = 32764;
}  // namespace limits

/// The limits are the architecture's. The counts and sizes after them are those of `product`.
struct Gpu {
  unsigned architecture;  ///< 90 for sm_90 and sm_90a.
  uint32_t threadsPerMultiprocessor;
  uint32_t blocksPerMultiprocessor;
  uint32_t sharedPerMultiprocessor;
  uint32_t optInSharedBytes;  ///< Of a block, once cudaFuncSetAttribute allows it.
  const char *product;
  uint32_t multiprocessors;
  uint32_t l2Bytes;
  uint64_t memoryBytes;

  /// What the driver takes of a multiprocessor's shared memory for each block.
  constexpr uint32_t reservedSharedBytes() const {
    return sharedPerMultiprocessor - optInSharedBytes;
  }

  /// On a multiprocessor. Registers are not known before ptxas runs, so they set no limit here.
  constexpr int64_t activeBlocks(int64_t threads, int64_t sharedBytes) const {
    return std::min<int64_t>(
        {blocksPerMultiprocessor, threadsPerMultiprocessor / std::max<int64_t>(threads, kWarpSize),
         sharedPerMultiprocessor / std::max<int64_t>(sharedBytes + reservedSharedBytes(), 1)});
  }
};

inline constexpr Gpu kGpus[] = {
    {75, 1024, 16, 64 << 10, 64 << 10, "T4", 40, 4 << 20, 16ULL << 30},
    {80, 2048, 32, 164 << 10, 163 << 10, "A100", 108, 40 << 20, 80ULL << 30},
    {86, 1536, 16, 100 << 10, 99 << 10, "RTX A6000", 84, 6 << 20, 48ULL << 30},
    {87, 1536, 16, 164 << 10, 163 << 10, "AGX Orin", 16, 4 << 20, 64ULL << 30},
    {89, 1536, 24, 100 << 10, 99 << 10, "L40S", 142, 96 << 20, 48ULL << 30},
    {90, 2048, 32, 228 << 10, 227 << 10, "H100", 132, 50 << 20, 80ULL << 30},
    {100, 2048, 32, 228 << 10, 227 << 10, "B200", 148, 126 << 20, 180ULL << 30},
    {120, 1536, 24, 100 << 10, 99 << 10, "RTX PRO 6000", 188, 128 << 20, 96ULL << 30},
};

/// An architecture that the table lacks is taken to be like the one before it.
constexpr Gpu gpuOf(unsigned architecture) {
  Gpu found = kGpus[0];
  for (const Gpu &gpu : kGpus)
    if (gpu.architecture <= architecture) found = gpu;
  found.architecture = architecture;
  return found;
}

inline constexpr Gpu kDefaultGpu = gpuOf(90);

/// By a name such as "sm_90a".
constexpr Gpu gpuOf(std::string_view name) {
  unsigned architecture = 0;
  for (const char letter : name)
    if (letter >= '0' && letter <= '9') architecture = architecture * 10 + (letter - '0');
  return architecture == 0 ? kDefaultGpu : gpuOf(architecture);
}

}  // namespace cutriage
