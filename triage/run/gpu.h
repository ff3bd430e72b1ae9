// The GPU that kernels run on.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "support/toolchain.h"

namespace cutriage {

struct FoundGpu {
  std::string name;
  std::string architecture;  ///< Such as "90".
  uint64_t bytes = 0;
  std::vector<std::string> ids;      ///< All visible ones of its kind, for CUDA_VISIBLE_DEVICES.
  std::vector<Path> folders;         ///< Of its driver's libraries.
  std::string torchDevice = "cuda";  ///< Where the workers put their tensors.
};

/// The first visible one. An error says why there is none that this PyTorch can use.
llvm::Expected<FoundGpu> findGpu(const PyTorch &torch);

}  // namespace cutriage
