// Times kernels against each other and PyTorch, and tells a slowdown from noise.
#pragma once

#include <map>

#include "support/toolchain.h"
#include "triage/run/trial.h"

namespace cutriage {

/// Seconds for one call, in each round.
struct Samples {
  unsigned repeat = 0;  ///< Calls in a round.
  std::vector<double> total, gpu;
};

/// By "before", "after", "eager" and "compile". Rounds of one number ran side by side.
using CaseTimes = std::map<std::string, Samples>;

struct TimingRequest {
  Path task;
  unsigned seed = 0;
  std::map<std::string, Extension> kernels;  ///< By "before" and "after".
  /// The id of each case, and the kernels that are right on it.
  std::vector<std::pair<std::string, std::vector<std::string>>> cases;
};

struct Timings {
  bool backward = false;
  std::vector<CaseTimes> cases;
};

llvm::Expected<Timings> timeKernels(const PyTorch &torch, const std::string &device,
                                    const TimingRequest &request);

double median(std::vector<double> values);

/// As shares of the time before.
struct Slowdown {
  double share = 0;  ///< Negative for a speed-up.
  double noise = 0;

  bool isReal() const { return share > noise; }
};

Slowdown slowdownOf(const std::vector<double> &before, const std::vector<double> &after);

}  // namespace cutriage
