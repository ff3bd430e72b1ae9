// What a triage run has to work with.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "lint/linter.h"
#include "triage/build/nvcc.h"
#include "triage/run/gpu.h"
#include "triage/run/worker_pool.h"
#include "triage/triage.h"

namespace cutriage {

struct Machine {
  BuildTools compiler;
  std::optional<FoundGpu> gpu;
  bool emulates = false;  ///< Kernels run on the CPU runner.
  std::string whyNoGpu;
  unsigned jobs = 1;     ///< Lints and builds at a time.
  unsigned workers = 1;  ///< Kernels that run at a time.
  WorkerLimits limits;
  HarnessOptions harness;
  BuildFlags flags;
  Budget budget;
  Path buildsFolder;
  bool wholeBuilds = false;
  bool force = false;

  bool runsKernels() const { return gpu || emulates; }
  bool splitsBuilds() const { return gpu && !wholeBuilds; }
};

/// An error names a missing dependency.
llvm::Expected<Machine> findMachine(const TriageOptions &options);

/// The same, with the CPU runner in place of any GPU.
Machine onCpu(Machine machine);

/// One that traces candidates, with the machine's flags.
llvm::Expected<std::unique_ptr<Linter>> createLinter(const Machine &machine);

/// What the workers may read in order to run these kernels.
std::vector<Path> readableFor(const Machine &machine, const std::vector<Case> &kernels);

/// For a machine that runs kernels. Each of these has a task.
llvm::Expected<WorkerSetup> workerSetup(const Machine &machine, const std::vector<Case> &kernels);

/// A label that holds only what its verdict will depend on.
Label blankLabel(const Machine &machine, const std::string &sourceSha256,
                 const std::string &taskSha256, const Harness &harness = {});
/// Adds the hashes of the further files that the kernel and its task use.
void noteLocalFiles(const Machine &machine, const Case &kernel, const std::string &source,
                    Label &label);

/// Whether this run could say nothing better than the stored label does.
bool isCurrent(const Label &stored, const Label &blank);

}  // namespace cutriage
