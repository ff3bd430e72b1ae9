#include "cli/inputs.h"

namespace cutriage {

void declarePaths(Flags &flags, Inputs &inputs) {
  flags.paths("PATH", "", inputs.paths, "Kernels (.cu), or folders that hold them at any depth")
      .required = true;
}

void declareKernelFlags(Flags &flags, Inputs &inputs, unsigned &jobs) {
  declarePaths(flags, inputs);
  flags.path("--task", "FILE", inputs.task, "The task of every kernel");
  flags
      .path("--tasks", "DIR", inputs.taskFolder,
            "A folder in which each kernel's task is looked up")
      .excludes = "--task";
  flags.count("-j,--jobs", jobs, 1, 1024,
              "Kernels at a time; by default as cores and memory allow");
}

std::vector<Case> findCases(const Inputs &inputs, Console &console) {
  auto found = discover(inputs);
  if (!found) {
    console.fail(found.takeError());
    return {};
  }
  for (const std::string &problem : found->problems) console.problem(problem);
  for (const std::string &warning : found->warnings) console.log(warning);
  return std::move(found->cases);
}

}  // namespace cutriage
