// The values of the narrow types that tensor cores multiply. Each is in the low bits.
#pragma once

#include <bit>
#include <cstdint>

namespace cutriage::cuda {

inline float fromHalf(uint32_t bits) {
  const uint32_t sign = (bits & 0x8000) << 16, rest = (bits & 0x7FFF) << 13;
  if ((bits & 0x7C00) == 0x7C00) return std::bit_cast<float>(sign | rest | 0x7F800000);
  return std::bit_cast<float>(sign | rest) * 0x1p112F;
}

inline float fromBfloat(uint32_t bits) { return std::bit_cast<float>(bits << 16); }

/// The 13 lowest bits do not count.
inline float fromTf32(uint32_t bits) { return std::bit_cast<float>(bits & 0xFFFFE000); }

inline float fromE5m2(uint32_t bits) { return fromHalf(bits << 8); }

/// It has no infinity, and one NaN of each sign.
inline float fromE4m3(uint32_t bits) {
  if ((bits & 0x7F) == 0x7F) return fromHalf(0x7FFF);
  return fromHalf((bits & 0x80) << 8 | (bits & 0x7F) << 7) * 0x1p8F;
}

}  // namespace cutriage::cuda
