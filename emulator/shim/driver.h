// The part of the driver's interface that Hopper's kernels need. Its header is not needed.
#pragma once

#include "cuda/tensor_map.h"
#include "launch.h"

namespace cutriage::emulated {

extern "C" {

int emulated_cuTensorMapEncodeTiled(cuda::TensorMap *map, unsigned type, unsigned rank,
                                    void *address, const uint64_t *sizes, const uint64_t *strides,
                                    const uint32_t *box, const uint32_t *steps, unsigned interleave,
                                    unsigned swizzle, unsigned /*promotion*/, unsigned fill) {
  cuda::TensorMap made{};
  const cuda::Encoding result = cuda::encode(
      {type, rank, addressOf(address), sizes, strides, box, steps, interleave, swizzle, fill},
      made);
  if (result == cuda::Encoding::NotSupported)
    refuse(std::string("the CPU runner lacks ") + cuda::kOtherTensorMaps);
  if (result == cuda::Encoding::Invalid) return cudaErrorInvalidValue;
  *map = made;
  return cudaSuccess;
}

cudaError_t emulated_cudaGetDriverEntryPoint(const char *name, void **function, uint64_t /*flags*/,
                                             int *found) {
  if (std::strcmp(name, "cuTensorMapEncodeTiled") != 0)
    refuse(std::string("the CPU runner has no ") + name);
  *function = reinterpret_cast<void *>(&emulated_cuTensorMapEncodeTiled);
  if (found) *found = 0;
  return status();
}

cudaError_t emulated_cudaGetDriverEntryPointByVersion(const char *name, void **function,
                                                      unsigned /*version*/, uint64_t flags,
                                                      int *found) {
  return emulated_cudaGetDriverEntryPoint(name, function, flags, found);
}

cudaError_t emulated_cudaGetFuncBySymbol(const void **function, const void *symbol) {
  *function = symbol;
  return status(describeKernel(symbol) ? cudaSuccess : cudaErrorInvalidDeviceFunction);
}

int emulated_cuLaunchKernel(const void *function, unsigned gridX, unsigned gridY, unsigned gridZ,
                            unsigned blockX, unsigned blockY, unsigned blockZ, unsigned sharedBytes,
                            uint64_t stream, void **arguments, void **packed) {
  if (packed) refuse("the CPU runner lacks a launch with packed arguments");
  return emulated_cudaLaunchKernel(function, {gridX, gridY, gridZ}, {blockX, blockY, blockZ},
                                   arguments, sharedBytes, stream);
}

}  // extern "C"

}  // namespace cutriage::emulated
