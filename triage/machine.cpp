#include "triage/machine.h"

#include <algorithm>
#include <set>

#include "corpus/local_files.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Format.h"
#include "llvm/Support/raw_ostream.h"
#include "support/readable.h"
#include "triage/run/sanitizer.h"

namespace cutriage {
namespace {

constexpr uint64_t kGiB = uint64_t{1} << 30;
constexpr uint64_t kMemoryOfBuild = 4 * kGiB;
constexpr uint64_t kDeviceMemoryOfWorker = 6 * kGiB;
constexpr double kSecondsOnGpu = 5, kSecondsOnCpu = 120;
constexpr const char *kNoExperiments = "0";

std::string shortest(double number) {
  std::string text;
  llvm::raw_string_ostream(text) << llvm::format("%g", number);
  return text;
}

std::string valueOf(const Label &label, const char *key) {
  const auto found = label.toolchain.find(key);
  return found == label.toolchain.end() ? "" : found->second;
}

/// A label from a lower device says less.
int rankOf(const std::string &device) { return device == "cuda" ? 2 : device == "cpu" ? 1 : 0; }

}  // namespace

Machine onCpu(Machine machine) {
  machine.gpu.reset();
  machine.emulates = true;
  machine.workers = machine.jobs;
  machine.limits = {kSecondsOnCpu, machine.limits.memoryBytes, true};
  return machine;
}

llvm::Expected<Machine> findMachine(const TriageOptions &options) {
  auto compiler = findCompiler(options.flags.architecture.substr(std::strlen("sm_")));
  if (!compiler) return compiler.takeError();
  llvm::append_range(compiler->readable, includeFolders(options.flags));
  Machine machine{.compiler = *compiler,
                  .whyNoGpu = "no GPU was asked for",
                  .harness = options.harness,
                  .flags = options.flags,
                  .budget = options.budget,
                  .buildsFolder = options.buildsFolder,
                  .wholeBuilds = options.wholeBuilds,
                  .force = options.force};
  if (options.device == Device::Auto || options.device == Device::Cuda) {
    if (auto error = findGpu(compiler->torch).moveInto(machine.gpu)) {
      if (options.device == Device::Cuda) return error;
      machine.whyNoGpu = llvm::toString(std::move(error));
    }
  }

  const uint64_t memory = availableMemoryBytes();
  machine.jobs = options.jobs != 0
                     ? options.jobs
                     : std::clamp<uint64_t>(memory / kMemoryOfBuild, 1, availableCores());
  machine.limits = {kSecondsOnGpu, memory / 2};
  if (machine.gpu) {
    std::string &architecture = machine.compiler.architecture;
    if (llvm::StringRef(architecture).rtrim("af") != machine.gpu->architecture)
      architecture = machine.gpu->architecture;
    machine.flags.architecture = "sm_" + architecture;
    const uint64_t bytes = machine.gpu->bytes * std::max<size_t>(machine.gpu->ids.size(), 1);
    machine.workers = std::clamp<uint64_t>(bytes / kDeviceMemoryOfWorker, 1, machine.jobs);
  } else if (options.device != Device::None) {
    machine = onCpu(std::move(machine));
  }
  if (options.timeoutSeconds > 0) machine.limits.callSeconds = options.timeoutSeconds;
  return machine;
}

llvm::Expected<std::unique_ptr<Linter>> createLinter(const Machine &machine) {
  return Linter::create({.trace = true,
                         .debugs = false,
                         .harness = machine.harness,
                         .flagsOf = [flags = machine.flags](const Case &) { return flags; }});
}

std::vector<Path> readableFor(const Machine &machine, const std::vector<Case> &kernels) {
  std::set<Path> places(machine.compiler.readable.begin(), machine.compiler.readable.end());
  places.insert(machine.buildsFolder);
  if (machine.gpu) places.insert(machine.gpu->folders.begin(), machine.gpu->folders.end());
  for (const Case &kernel : kernels)
    for (const Path &file : {kernel.path, *kernel.taskPath})
      for (Path &folder : foldersOf(file)) places.insert(std::move(folder));
  return {places.begin(), places.end()};
}

llvm::Expected<WorkerSetup> workerSetup(const Machine &machine, const std::vector<Case> &kernels) {
  const PyTorch &torch = machine.compiler.torch;
  WorkerSetup setup{
      .count = static_cast<unsigned>(std::min<size_t>(machine.workers, kernels.size())),
      .limits = machine.limits,
      .deviceBytes = 2 * machine.limits.memoryBytes};
  for (const Case &kernel : kernels)
    if (setup.tasks.size() < setup.count && !llvm::is_contained(setup.tasks, *kernel.taskPath))
      setup.tasks.push_back(*kernel.taskPath);
  if (auto error = pythonModule(torch.python, "_workers.serve").moveInto(setup.worker))
    return error;
  if (auto error = pythonModule(torch.python, "_workers.once").moveInto(setup.once)) return error;
  for (Command *command : {&setup.worker, &setup.once}) {
    command->arguments.push_back(machine.gpu ? machine.gpu->torchDevice : "emulated");
    command->sandbox = machine.gpu ? Sandbox::Gpu : Sandbox::Closed;
    command->readable = readableFor(machine, kernels);
    // The trace names the check that failed. Looking up the lines of its frames would take minutes.
    command->environment.insert({{"TORCH_SHOW_CPP_STACKTRACES", "1"},
                                 {"TORCH_DISABLE_ADDR2LINE", "1"},
                                 {"OMP_NUM_THREADS", "1"},
                                 {"CUDA_HOME", machine.compiler.cuda.root}});
  }
  if (machine.gpu) {
    setup.sanitizer = findSanitizer(machine.compiler.cuda, torch);
    setup.gpus = machine.gpu->ids;
    setup.deviceBytes = machine.gpu->bytes * std::max<size_t>(setup.gpus.size(), 1);
  }
  return setup;
}

Label blankLabel(const Machine &machine, const std::string &sourceSha256,
                 const std::string &taskSha256, const Harness &harness) {
  const BuildTools &compiler = machine.compiler;
  Label label{.device = machine.gpu        ? "cuda"
                        : machine.emulates ? "cpu"
                                           : "none",
              .toolchain = {{"cutriage", toolVersion()},
                            {"analysis", analysisDigest()},
                            {"nvcc", compiler.cuda.version},
                            {"host_compiler", compiler.hostVersion},
                            {"torch", compiler.torch.version},
                            {"architecture", "sm_" + compiler.architecture}},
              .sourceSha256 = sourceSha256,
              .taskSha256 = taskSha256};
  if (machine.gpu) label.toolchain["gpu"] = machine.gpu->name;
  // Macros are the user's to see, and folders would tie the label to one machine.
  if (const Recipe user = withUserFlags({}, machine.flags); !user.macros.empty())
    label.toolchain["macros"] = llvm::join(user.macros, " ");
  if (!harness.precision.empty()) label.toolchain["precision"] = harness.precision;
  if (!machine.runsKernels()) return label;
  const Tolerance full = harness.tolerances.at("full");
  const auto [runs, seconds] = machine.budget;
  label.toolchain.insert(
      {{"timeout", shortest(machine.limits.callSeconds)},
       {"tolerance", shortest(harness.atol.value_or(full.atol))},
       {"preset", harness.name},
       {"relative_tolerance", shortest(harness.rtol.value_or(full.rtol))},
       {"seed", std::to_string(harness.seed)},
       {"trials", std::to_string(harness.trials)},
       {"shapes", harness.strictShape ? "equal" : "scalar or one element"},
       {"experiments",
        runs == 0 ? kNoExperiments : std::to_string(runs) + " in " + shortest(seconds) + " s"}});
  return label;
}

void noteLocalFiles(const Machine &machine, const Case &kernel, const std::string &source,
                    Label &label) {
  label.includesSha256 = includesDigest(kernel, source);
  label.taskImportsSha256 = kernel.taskPath ? importsDigest(*kernel.taskPath) : "";
  if (const std::string headers = includesDigest(kernel, source, includeFolders(machine.flags));
      !headers.empty())
    label.toolchain["headers"] = headers;
}

bool isCurrent(const Label &stored, const Label &blank) {
  const auto differ = [](const auto &old, const auto &now) { return old && old != now; };
  if (stored.retry || stored.sourceSha256 != blank.sourceSha256 ||
      differ(stored.includesSha256, blank.includesSha256))
    return false;
  // A run that was given no task, or one on a lesser device, cannot improve on the label.
  const bool ran = rankOf(stored.device) > 0;
  if (blank.taskSha256.empty() && !stored.taskSha256.empty() && ran)
    return stored.outcome != Outcome::NotRun || rankOf(stored.device) > rankOf(blank.device);
  if (stored.taskSha256 != blank.taskSha256 ||
      differ(stored.taskImportsSha256, blank.taskImportsSha256))
    return false;
  if (rankOf(stored.device) > rankOf(blank.device))
    return valueOf(blank, "headers").empty() || valueOf(stored, "headers").empty() ||
           valueOf(stored, "headers") == valueOf(blank, "headers");
  // Where the input kept a kernel from running, each run says so again.
  if (ran && stored.outcome == Outcome::NotRun) return false;
  // A full disk or a lack of memory may have been what kept lint from its work.
  if (llvm::is_contained(llvm::map_range(stored.diagnostics, std::mem_fn(&Diagnostic::stage)),
                         "lint"))
    return false;
  // A run without experiments cannot improve on one with, even by a newer analysis.
  auto before = stored.toolchain, now = blank.toolchain;
  if (valueOf(blank, "experiments") == kNoExperiments &&
      valueOf(stored, "experiments") != kNoExperiments)
    for (const char *key : {"experiments", "cutriage", "analysis"}) before[key] = now[key];
  if (now.contains("preset")) before.try_emplace("preset", now["preset"]);
  return before == now;
}

}  // namespace cutriage
