// Lints, builds and runs kernels, and gives each a label.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "analyzer/frontend/build_flags.h"
#include "corpus/harness.h"
#include "label/label.h"
#include "triage/budget.h"

namespace cutriage {

enum class Device {
  Auto,  ///< Cuda where there is a GPU, else Cpu.
  Cuda,
  Cpu,
  None,  ///< Compile and lint only.
};

struct TriageOptions {
  Device device = Device::Auto;
  unsigned jobs = 0;  ///< 0 for as many as the cores and the memory allow.
  /// For one call of a kernel, in seconds of the GPU to itself. A large task gets longer. 0 for the
  /// device's default.
  double timeoutSeconds = 0;
  HarnessOptions harness;
  Budget budget;
  BuildFlags flags;          ///< A GPU has its own architecture, but for a suffix as in sm_90a.
  Path buildsFolder;         ///< Empty for the cache.
  bool wholeBuilds = false;  ///< nvcc builds the host code too.
  bool force = false;        ///< No stored label is taken as current.
};

struct TriageCase {
  Case kernel;
  std::optional<Label> stored;  ///< The label of an earlier run, if there is one.
};

/// Called one at a time, from any thread. `index` is the place in the list of cases.
struct TriageEvents {
  /// Once for each case, as soon as its label is known. With `current` the label
  /// is the stored one, which still holds and need not be written.
  std::function<void(size_t index, const Label &label, bool current)> labelled;
  /// A fault of the input, in a message that names the file and the cause: an unreadable kernel, or
  /// a task that is missing or broken. The case is labelled all the same.
  std::function<void(size_t index, const std::string &message)> inputProblem;
  /// What is going on while no label comes, such as "40 to lint, built 0, 3 building".
  std::function<void(const std::string &status)> progress;
};

/// Returns when every case is labelled. An error names a missing dependency, and nothing was done.
llvm::Error triage(const std::vector<TriageCase> &cases, const TriageOptions &options,
                   const TriageEvents &events);

}  // namespace cutriage
