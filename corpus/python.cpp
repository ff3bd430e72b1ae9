#include "corpus/python.h"

#include "llvm/ADT/STLExtras.h"
#include "support/process.h"
#include "support/toolchain.h"

namespace cutriage {
namespace {

constexpr int kLacksPackage = 3;
constexpr double kSeconds = 1800;

std::string causeOf(const Finished &run) {
  if (run.timedOut) return "Python ran past the time limit";
  if (run.signal != 0) return "Python died of signal " + std::to_string(run.signal);
  const llvm::StringRef errors = llvm::StringRef(run.errors).trim();
  return errors.substr(errors.rfind('\n') + 1).str();
}

}  // namespace

llvm::Expected<std::string> runPythonModule(const std::string &module,
                                            const std::vector<std::string> &arguments,
                                            const std::string &input) {
  std::vector<Path> pythons = programsOnPath("python3");
  if (const auto torch = llvm::expectedToOptional(findPyTorch()))
    pythons.insert(pythons.begin(), torch->python);

  std::string cause;
  for (const Path &python : pythons) {
    auto command = pythonModule(python, module);
    if (!command) return command.takeError();
    llvm::append_range(command->arguments, arguments);
    command->input = input;
    command->timeoutSeconds = kSeconds;
    auto run = runCommand(*command);
    if (!run) return run.takeError();
    if (run->succeeded()) return std::move(run->output);
    if (run->exitCode != kLacksPackage) return failure(causeOf(*run));
    if (cause.empty()) cause = causeOf(*run);
  }
  return failure(cause.empty() ? "no python3 found: install the package python3" : cause);
}

}  // namespace cutriage
