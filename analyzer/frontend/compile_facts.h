// What the compiler knows of the file.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "analyzer/source.h"

namespace cutriage {

struct KernelResources {
  uint64_t staticSharedBytes = 0;
  unsigned maxThreads = 0;  ///< From __launch_bounds__; 0 where there is none.
};

struct CompileFacts {
  bool compiles = false;  ///< Predicts nvcc, toolchain drift aside.
  uint64_t constantBytes = 0;
  std::map<std::string, KernelResources> kernels;  ///< By the name in the device IR.
  std::vector<Statement> deviceFunctions;
};

}  // namespace cutriage
