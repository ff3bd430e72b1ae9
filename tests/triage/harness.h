// Runs the pipeline in a test, and keeps all that it reports.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "tests/helpers.h"
#include "triage/pipeline.h"

namespace cutriage {

/// A task whose reference returns its input.
inline constexpr const char *kIdentityTask = R"(import torch
def module_fn(x): return x.clone()
class Model(torch.nn.Module):
    def forward(self, x, fn=module_fn): return fn(x)
def get_inputs(): return [torch.randn(4, 3)]
)";

/// Its workers put their tensors on the CPU, so a module's host code runs with no GPU.
inline Machine hostMachine(bool wholeBuilds = false) {
  Machine machine =
      must(findMachine({.device = Device::None, .jobs = 2, .wholeBuilds = wholeBuilds}));
  machine.gpu = FoundGpu{.name = "none", .bytes = uint64_t{1} << 30, .torchDevice = "cpu"};
  machine.budget.runs = 0;
  return machine;
}

/// For workers that serve several tests, each with a folder of its own.
inline WorkerSetup setupForTestFolders() {
  const Path any = std::filesystem::temp_directory_path() / "any";
  return must(workerSetup(hostMachine(), {{.path = any, .taskPath = any}}));
}

/// By the stem of each kernel's file.
struct Triaged {
  std::map<std::string, Label> labels;
  std::map<std::string, std::string> problems;
  size_t current = 0;

  /// The outcome, the cause and the line.
  std::string verdict(const std::string &name) const {
    const Label &label = labels.at(name);
    return std::string(outcomeName(label.outcome)) +
           (label.rootCause ? " " + idOf(*label.rootCause) : "") +
           (label.line != 0 ? " " + std::to_string(label.line) : "");
  }
};

/// With triage's own linter, unless another is given.
inline Triaged triageOn(
    const Machine &machine, const std::vector<TriageCase> &cases,
    std::function<llvm::Expected<std::unique_ptr<Linter>>()> makeLinter = nullptr) {
  if (!makeLinter) makeLinter = [&] { return createLinter(machine); };
  Triaged seen;
  const auto nameOf = [&](size_t index) { return cases[index].kernel.path.stem().string(); };
  must(runPipeline(cases, machine, makeLinter,
                   {.labelled =
                        [&](size_t index, const Label &label, bool current) {
                          seen.labels[nameOf(index)] = label;
                          seen.current += current ? 1 : 0;
                        },
                    .inputProblem =
                        [&](size_t index, const std::string &message) {
                          seen.problems[nameOf(index)] = message;
                        }}));
  return seen;
}

}  // namespace cutriage
