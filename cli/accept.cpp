#include "triage/accept/accept.h"
#include "cli/inputs.h"
#include "cli/linting.h"
#include "cli/output.h"
#include "lint/project/nvcc_flags.h"
#include "report/acceptance.h"

namespace cutriage {
namespace {

struct AcceptCommand {
  Path kernel, task, before, log;
  std::string device = "auto";
  double tolerance = -1;  ///< Negative where the dtype decides.
  std::vector<std::string> nvccFlags;
  TriageOptions options;
};

void declare(Flags &flags, AcceptCommand &command) {
  flags.examples = {{"Check a faster kernel against the one that it replaces",
                     "cutriage accept new.cu --task task.py --before old.cu"}};
  flags.path("KERNEL", "", command.kernel, "The kernel to be merged").required = true;
  flags.path("--task", "FILE", command.task, "Its task").required = true;
  flags.path("--before", "KERNEL", command.before, "The kernel that it replaces");
  flags.choice("--device", command.device, {"auto", "cuda", "cpu"},
               "Where it runs; cpu leaves out the timing, and auto is cuda if there is a GPU");
  flags
      .number("--tolerance", "X", command.tolerance, 0, 1e6,
              "Both absolute and relative; 1e-2 by default")
      .defaultValue.clear();
  declareBuildFlags(flags, command.nvccFlags);
  flags.number("--timeout", "SECONDS", command.options.timeoutSeconds, 0.001, 86400,
               "The time limit for one call of a kernel");
  flags.path("--log", "FILE", command.log, "Write the benchmark's JSON lines to this file");
}

llvm::Expected<Case> kernelAt(const Path &path, const Path &task) {
  auto found = discover({.paths = {path}, .task = task});
  if (!found) return found.takeError();
  if (!found->problems.empty()) return failure(found->problems.front());
  if (found->cases.size() != 1 || found->cases.front().isCandidate)
    return failure(path, "accept takes one CUDA kernel");
  return found->cases.front();
}

Exit runAccept(const AcceptCommand &command, Console &console) {
  auto kernel = kernelAt(command.kernel, command.task);
  if (!kernel) return console.fail(kernel.takeError());
  std::optional<Case> before;
  if (!command.before.empty())
    if (auto error = kernelAt(command.before, command.task).moveInto(before))
      return console.fail(std::move(error));
  if (auto error = checkOutput(command.log, {*kernel, before.value_or(*kernel)}))
    return console.fail(std::move(error));

  TriageOptions options = command.options;
  if (command.device != "auto")
    options.device = command.device == "cpu" ? Device::Cpu : Device::Cuda;
  if (command.tolerance >= 0) options.harness.atol = options.harness.rtol = command.tolerance;
  if (auto error = addNvccFlags(options.flags, command.nvccFlags, "."))
    return console.fail(std::move(error));
  auto machine = findMachine(options);
  if (!machine) return console.fail(machine.takeError());
  console.startProgress(1);
  auto found = accept(*kernel, before, *machine,
                      [&](const std::string &status) { console.setStatus(status); });
  console.stopProgress();
  if (!found) return console.fail(found.takeError());

  console.print(acceptanceMarkdown(command.kernel, *found));
  if (!command.log.empty()) {
    const std::string lines = benchmarkLines(command.task.stem(), *found);
    if (lines.empty())
      console.log("nothing was timed, so " + command.log.string() + " is not written");
    else if (auto error = writeFileAtomically(command.log, lines))
      return console.fail(std::move(error));
  }
  if (found->verdict() == Acceptance::Verdict::Undecided)
    console.problem(command.kernel.string() + ": a check could not be made; the table says which");
  return console.finish(found->verdict() == Acceptance::Verdict::Refused ? Exit::FoundErrors
                                                                         : Exit::Done);
}

const RegisterCommand registration("accept", "Decide whether a faster kernel may be merged",
                                   declare, runAccept);

}  // namespace
}  // namespace cutriage
