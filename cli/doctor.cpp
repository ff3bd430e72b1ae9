#include "cli/commands.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Config/llvm-config.h"
#include "llvm/Support/FormatVariadic.h"
#include "support/process.h"
#include "support/text.h"
#include "support/toolchain.h"
#include "triage/run/gpu.h"
#include "triage/run/sanitizer.h"

namespace cutriage {
namespace {

struct DoctorCommand {};

void declare(Flags &flags, DoctorCommand & /*command*/) {
  flags.examples = {
      {"Check another Python environment", "CUTRIAGE_PYTHON=venv/bin/python cutriage doctor"}};
}

using llvm::formatv;
using Found = llvm::Expected<std::string>;

/// Prints what was found, or what is missing and how to get it. Returns which.
bool check(const char *name, Found found, Console &console) {
  const bool present = static_cast<bool>(found);
  const std::string text = present ? *found : llvm::toString(found.takeError());
  std::string head = formatv("{0,-8} {1,-14}", present ? "found" : "missing", name);
  for (const llvm::StringRef line : splitLines(text))
    console.print(std::exchange(head, std::string(head.size(), ' ')) + printable(line) + "\n");
  return present;
}

Found cache() {
  auto folder = cacheFolder("toolchain");
  if (!folder) return folder.takeError();
  return folder->parent_path().string();
}

Found toolkit() {
  auto cuda = findCudaToolkit();
  if (!cuda) return cuda.takeError();
  return cuda->version + " in " + cuda->root.string();
}

Found hostCompiler() {
  for (const Path &compiler : programsOnPath("g++")) {
    const auto asked = llvm::expectedToOptional(runCommand({{compiler, "-dumpfullversion"}}));
    if (asked && asked->succeeded())
      return splitLines(asked->output).front().str() + " at " + compiler.string();
  }
  return failure("nvcc needs it, and lint its C++ headers: run `apt install g++`");
}

Found pyTorch() {
  auto torch = findPyTorch();
  if (!torch) return torch.takeError();
  return formatv("{0} for {1}, with Python {2} at {3}", torch->version,
                 torch->cudaVersion.empty() ? "the CPU" : "CUDA " + torch->cudaVersion,
                 torch->pythonVersion, torch->python.string())
      .str();
}

Found sanitizer() {
  const auto cuda = llvm::expectedToOptional(findCudaToolkit());
  const auto torch = llvm::expectedToOptional(findPyTorch());
  const Path found = cuda && torch ? findSanitizer(*cuda, *torch) : Path();
  if (!found.empty()) return found.string();
  return failure(
      "optional: triage asks compute-sanitizer about failures that it cannot explain\n"
      "run `pip install nvidia-cuda-sanitizer-api` in PyTorch's environment");
}

Found gpu() {
  const auto torch = llvm::expectedToOptional(findPyTorch());
  auto found = torch ? findGpu(*torch) : failure("the search for one needs PyTorch");
  if (found)
    return formatv("{0}, sm_{1}, {2} GiB", found->name, found->architecture, found->bytes >> 30)
        .str();
  return failure(llvm::toString(found.takeError()) +
                 "\noptional: lint needs none, and without one triage runs kernels on the CPU"
                 "\nto run them in full, use a machine where `nvidia-smi` lists a GPU");
}

Exit runDoctor(const DoctorCommand & /*command*/, Console &console) {
  console.print(formatv("cutriage {0}, with Clang {1} built in, may use {2} and {3} GiB\n",
                        toolVersion(), LLVM_VERSION_STRING, counted(availableCores(), "core"),
                        availableMemoryBytes() >> 30));
  bool ready = check("cache", cache(), console);
  ready &= check("CUDA toolkit", toolkit(), console);
  ready &= check("g++", hostCompiler(), console);
  ready &= check("PyTorch", pyTorch(), console);
  if (check("GPU", gpu(), console)) check("sanitizer", sanitizer(), console);
  check("file sandbox", fileProtection(), console);
  check("net sandbox", networkProtection(), console);
  return console.finish(ready ? Exit::Done : Exit::Trouble);
}

const RegisterCommand registration("doctor",
                                   "Say what is installed, what is missing, and how to get it",
                                   declare, runDoctor);

}  // namespace
}  // namespace cutriage
