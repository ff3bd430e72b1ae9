// What a GPU of each architecture offers. It needs nothing else of the project.
#pragma once

#include <cstdint>
#include <string_view>

namespace cutriage {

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
