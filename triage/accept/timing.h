// Times kernels against each other and PyTorch, and tells a slowdown from noise.
#pragma once

#include <map>

#include "label/acceptance.h"
#include "support/toolchain.h"
#include "triage/run/trial.h"

namespace cutriage {

struct TimingRequest {
  Path task;
  unsigned seed = 0;
  std::map<std::string, Extension> kernels;  ///< By "before" and "after".
  /// The id of each case, and the kernels that are right on it.
  std::vector<std::pair<std::string, std::vector<std::string>>> cases;
  std::vector<Path> readable;
};

struct Timings {
  bool backward = false;
  std::vector<CaseTimes> cases;
};

llvm::Expected<Timings> timeKernels(const PyTorch &torch, const std::string &device,
                                    const TimingRequest &request);

}  // namespace cutriage
