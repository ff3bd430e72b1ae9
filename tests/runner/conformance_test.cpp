// Each supported intrinsic against what CUDA documents, on the CPU and on a GPU if there is one.
#include <gmock/gmock.h>

#include "tests/triage/harness.h"

namespace cutriage {
namespace {

void expectConformance(Machine machine) {
  machine.budget.runs = 0;
  const Path folder = Path(kSourceFolder) / "tests/runner/conformance";
  std::vector<TriageCase> cases;
  for (const std::string name : {"warp", "arithmetic", "memory"})
    cases.push_back({{.path = folder / (name + ".cu"), .taskPath = folder / (name + ".py")}});
  const Triaged seen = triageOn(machine, cases);
  ASSERT_EQ(seen.labels.size(), cases.size());
  for (const auto &[name, label] : seen.labels) {
    EXPECT_EQ(label.outcome, Outcome::Passes) << name << ": " << label.summary;
    for (const RunWitness &witness : label.witnesses) ADD_FAILURE() << witness.message;
  }
}

/// The approximate functions are within the absolute part, and the relative part leaves masks
/// exact.
const ComparisonOptions kClose{.atol = 1e-3, .rtol = 0};

TEST(Conformance, HoldsOnTheCpu) {
  expectConformance(must(findMachine({.device = Device::Cpu, .comparison = kClose})));
}

TEST(Conformance, HoldsOnAGpu) {
  const Machine machine = must(findMachine({.comparison = kClose}));
  if (!machine.gpu) GTEST_SKIP() << machine.whyNoGpu;
  expectConformance(machine);
}

}  // namespace
}  // namespace cutriage
