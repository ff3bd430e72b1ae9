// What a CUtensorMap holds here. Its real bits are not documented, and no kernel may read them.
// The emulator's shim compiles this file too.
#pragma once

#include <cstdint>
#include <iterator>

namespace cutriage::cuda {

/// The first axis is the contiguous one. Those past the rank have one element.
struct TensorMap {
  static constexpr unsigned kMostAxes = 5;
  uint64_t address;
  uint64_t elementBytes;
  uint64_t swizzleBytes;  ///< 16 for none.
  uint64_t sizes[kMostAxes];
  uint64_t strides[kMostAxes - 1];  ///< In bytes, from the second axis on.
  uint32_t box[kMostAxes + 1];      ///< The last only fills the struct.
};
static_assert(sizeof(TensorMap) <= 128);

/// The arguments of cuTensorMapEncodeTiled, with the driver's numbers for its enumerations.
struct TiledTensor {
  uint64_t type = 0, rank = 0, address = 0;
  const uint64_t *sizes = nullptr, *strides = nullptr;
  const uint32_t *box = nullptr, *steps = nullptr;
  uint64_t interleave = 0, swizzle = 0, fill = 0;
};

enum class Encoding { Done, Invalid, NotSupported };
/// What is not supported, for a message.
constexpr const char *kOtherTensorMaps =
    "a tensor map that interleaves, skips, converts or fills with NaN, or is narrower than its "
    "swizzle";

/// It is `Invalid` where the driver's manual says so.
inline Encoding encode(const TiledTensor &tensor, TensorMap &map) {
  constexpr uint64_t kElementBytes[] = {1, 2, 4, 4, 8, 8, 2, 4, 8, 2};
  if (tensor.rank == 0 || tensor.rank > TensorMap::kMostAxes || tensor.address % 16 != 0)
    return Encoding::Invalid;
  // The later types round or flush what they load, or are below a byte.
  if (tensor.type >= std::size(kElementBytes) || tensor.interleave != 0 || tensor.swizzle > 3 ||
      tensor.fill != 0)
    return Encoding::NotSupported;
  map = {tensor.address,
         kElementBytes[tensor.type],
         uint64_t{16} << tensor.swizzle,
         {1, 1, 1, 1, 1},
         {},
         {1, 1, 1, 1, 1}};
  for (unsigned axis = 0; axis < tensor.rank; ++axis) {
    map.sizes[axis] = tensor.sizes[axis];
    map.box[axis] = tensor.box[axis];
    const uint64_t stride = axis == 0 ? 0 : map.strides[axis - 1] = tensor.strides[axis - 1];
    if (map.sizes[axis] - 1 > UINT32_MAX || map.box[axis] - 1 >= 256 || stride % 16 != 0 ||
        stride >> 40 != 0 || tensor.steps[axis] - 1 >= 8)
      return Encoding::Invalid;
    if (axis != 0 && tensor.steps[axis] != 1) return Encoding::NotSupported;
  }
  const uint64_t rowBytes = map.box[0] * map.elementBytes;
  if (rowBytes % 16 != 0 || (tensor.swizzle != 0 && rowBytes > map.swizzleBytes))
    return Encoding::Invalid;
  // The manual does not say where the rows of a box lie that is narrower than its swizzle.
  return rowBytes < map.swizzleBytes ? Encoding::NotSupported : Encoding::Done;
}

}  // namespace cutriage::cuda
