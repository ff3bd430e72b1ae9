// Each supported intrinsic against what an H100 gave, on the CPU and on a GPU if there is one.
#include <gmock/gmock.h>

#include "tests/triage/harness.h"

namespace cutriage {
namespace {

/// It follows a line that sets RECORDED.
constexpr const char *kRecordedRowsTask = R"(
import torch
def module_fn(x, rows): return torch.tensor(RECORDED["rows"], dtype=torch.float64, device=x.device)
class Model(torch.nn.Module):
    def forward(self, x, fn=module_fn): return fn(x, len(RECORDED["rows"]))
def get_inputs(): return [torch.tensor(RECORDED["inputs"], dtype=torch.float32)]
)";

void expectConformance(Machine machine) {
  machine.budget.runs = 0;
  const Path folder = Path(kSourceFolder) / "tests/emulator/conformance";
  std::vector<TriageCase> cases;
  const TestFolder tasks;
  for (const std::string name : {"warp", "arithmetic", "library", "memory"}) {
    const std::string task =
        "RECORDED = " + must(readFile(folder / (name + ".json"))) + kRecordedRowsTask;
    cases.push_back(
        {{.path = folder / (name + ".cu"), .taskPath = tasks.write(name + ".py", task)}});
  }
  const Triaged seen = triageOn(machine, cases);
  ASSERT_EQ(seen.labels.size(), cases.size());
  for (const auto &[name, label] : seen.labels) {
    EXPECT_EQ(label.outcome, Outcome::Passes) << name << ": " << label.summary;
    for (const RunWitness &witness : label.witnesses) ADD_FAILURE() << witness.message;
  }
}

/// The approximate functions are within the absolute part, and the relative part leaves masks
/// exact.
const HarnessOptions kClose{.atol = 1e-3, .rtol = 0};

TEST(Conformance, HoldsOnTheCpu) {
  expectConformance(must(findMachine({.device = Device::Cpu, .harness = kClose})));
}

TEST(Conformance, HoldsOnAGpu) {
  const Machine machine = must(findMachine({.harness = kClose}));
  if (!machine.gpu) GTEST_SKIP() << machine.whyNoGpu;
  expectConformance(machine);
}

}  // namespace
}  // namespace cutriage
