// What a triage run has to work with.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "triage/compile/nvcc.h"
#include "triage/run/gpu.h"
#include "triage/run/worker.h"
#include "triage/triage.h"

namespace cutriage {

struct Machine {
  Compiler compiler;
  std::optional<Gpu> gpu;
  std::string whyNoGpu;
  unsigned jobs = 1;     ///< Lints and builds at a time.
  unsigned workers = 1;  ///< Kernels on the GPU at a time.
  WorkerLimits limits;
};

/// An error names a missing dependency.
llvm::Expected<Machine> findMachine(const TriageOptions &options);

/// A label that holds only what its verdict will depend on.
Label blankLabel(const Machine &machine, const std::string &sourceSha256,
                 const std::string &taskSha256);

/// Whether this run could say nothing better than the stored label does.
bool isCurrent(const Label &stored, const Label &blank);

}  // namespace cutriage
