#include "triage/machine.h"

#include <algorithm>

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/Format.h"
#include "llvm/Support/raw_ostream.h"

namespace cutriage {
namespace {

constexpr uint64_t kGiB = uint64_t{1} << 30;
constexpr uint64_t kMemoryOfBuild = 4 * kGiB;
constexpr uint64_t kDeviceMemoryOfWorker = 6 * kGiB;
/// The H100's, for which the data sets were written.
constexpr const char *kDefaultArchitecture = "90";

std::string shortest(double number) {
  std::string text;
  llvm::raw_string_ostream(text) << llvm::format("%g", number);
  return text;
}

}  // namespace

llvm::Expected<Machine> findMachine(const TriageOptions &options) {
  auto compiler = findCompiler(kDefaultArchitecture);
  if (!compiler) return compiler.takeError();
  Machine machine{.compiler = *compiler, .whyNoGpu = "no GPU was asked for"};
  if (options.device != Device::None) {
    if (auto error = findGpu(compiler->torch).moveInto(machine.gpu)) {
      if (options.device == Device::Cuda) return error;
      machine.whyNoGpu = llvm::toString(std::move(error));
    }
  }

  const uint64_t memory = availableMemoryBytes();
  machine.jobs = options.jobs != 0
                     ? options.jobs
                     : std::clamp<uint64_t>(memory / kMemoryOfBuild, 1, availableCores());
  if (machine.gpu) {
    machine.compiler.architecture = machine.gpu->architecture;
    machine.workers =
        std::clamp<uint64_t>(machine.gpu->bytes / kDeviceMemoryOfWorker, 1, machine.jobs);
  }
  machine.limits = {options.timeoutSeconds, memory / 2};
  return machine;
}

Label blankLabel(const Machine &machine, const std::string &sourceSha256,
                 const std::string &taskSha256) {
  const Compiler &compiler = machine.compiler;
  Label label{.device = machine.gpu ? "cuda" : "none",
              .toolchain = {{"cutriage", toolVersion()},
                            {"nvcc", compiler.cuda.version},
                            {"host_compiler", compiler.hostVersion},
                            {"torch", compiler.torch.version},
                            {"architecture", "sm_" + compiler.architecture}},
              .sourceSha256 = sourceSha256,
              .taskSha256 = taskSha256};
  if (machine.gpu)
    label.toolchain.insert({{"gpu", machine.gpu->name},
                            {"timeout", shortest(machine.limits.callSeconds)},
                            {"tolerance", shortest(kTolerance)}});
  return label;
}

bool isCurrent(const Label &stored, const Label &blank) {
  if (stored.retry || stored.sourceSha256 != blank.sourceSha256) return false;
  // A run that has no GPU, or was given no task, cannot improve on one that had.
  const bool taskHolds = stored.taskSha256 == blank.taskSha256 ||
                         (blank.taskSha256.empty() && stored.device == "cuda");
  if (!taskHolds) return false;
  if (stored.device == "cuda" && blank.device == "none") return true;
  // Where the input kept a kernel from running, each run says so again.
  if (stored.device == "cuda" && stored.outcome == Outcome::NotRun) return false;
  return stored.toolchain == blank.toolchain;
}

}  // namespace cutriage
