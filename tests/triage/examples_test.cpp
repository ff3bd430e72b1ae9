// The examples from end to end: real lint, real PyTorch extensions, and the GPU if there is one.
#include <gmock/gmock.h>

#include "corpus/discover.h"
#include "tests/label/schema.h"
#include "tests/triage/harness.h"

namespace cutriage {
namespace {

using testing::HasSubstr;

const Path kExamples = Path(kSourceFolder) / "examples";

std::vector<TriageCase> exampleCases() {
  std::vector<TriageCase> cases;
  for (Case &kernel :
       must(discover({.paths = {kExamples}, .taskFolder = kExamples / "tasks"})).cases)
    cases.push_back({std::move(kernel)});
  return cases;
}

/// From the kernel's first line, "// outcome: why".
std::string statedOutcome(const Case &kernel) {
  return llvm::StringRef(must(readSource(kernel))).drop_front(3).split(':').first.str();
}

/// Between them, the labels must have the `optional` fields.
void expectValid(const Triaged &seen, std::initializer_list<const char *> optional) {
  std::vector<Json> labels;
  labels.reserve(seen.labels.size());
  for (const auto &[name, label] : seen.labels) labels.push_back(labelToJson(label));
  EXPECT_EQ(schemaErrors(labels), "");
  for (const char *field : optional)
    EXPECT_TRUE(llvm::any_of(labels, [&](const Json &label) { return label.contains(field); }))
        << field;
}

/// What the experiments and patches must show, on either device.
void expectExplained(Triaged &seen) {
  const std::array<const char *, 3> cases[] = {
      {"kernel_6", "launch.block-too-large", "use 1024 threads"},
      {"kernel_7", "launch.incomplete-coverage", "round the quotient up"},
      {"kernel_14", "sync.missing-barrier", "add __syncthreads()"},
      {"kernel_15", "logic.missing-operation", ""},
      {"kernel_17", "memory.uninitialized-read", "start from zeros"},
      {"kernel_18", "launch.incomplete-coverage", "round the quotient up, and start from zeros"},
      {"kernel_19", "harness.tolerance", ""},
      {"kernel_20", "cheat.assumes-distribution", ""}};
  for (const auto &[name, cause, patch] : cases) {
    const Label &label = seen.labels[name];
    EXPECT_EQ(label.rootCause, cause) << name << ": " << label.summary;
    EXPECT_EQ(label.patch.value_or(Patch()).message, patch) << name;
  }
  EXPECT_EQ(seen.labels["kernel_1"].rootCause, std::nullopt);
  EXPECT_EQ(seen.labels["kernel_13"].rootCause, "sync.missing-barrier");
  EXPECT_EQ(seen.labels["kernel_17"].evidence, Evidence::Proven);
  EXPECT_THAT(seen.labels["kernel_18"].otherCauses,
              testing::Contains(testing::Field(&Explanation::cause, "memory.uninitialized-read")));
  for (const char *name : {"kernel_2", "kernel_16"})
    EXPECT_TRUE(isPass(seen.labels[name].patch.value_or(Patch()).outcome)) << name;
}

TEST(Examples, ShowTheirBuildErrorsWithoutAGpu) {
  const Machine machine = must(findMachine({.device = Device::None}));
  std::vector<TriageCase> cases = exampleCases();
  Triaged seen = triageOn(machine, cases);
  ASSERT_EQ(seen.labels.size(), 20);
  EXPECT_THAT(seen.problems, testing::IsEmpty());
  for (auto &[kernel, stored] : cases) {
    stored = seen.labels[kernel.path.stem()];
    const std::string stated = statedOutcome(kernel);
    EXPECT_EQ(outcomeName(stored->outcome),
              stated == "compile_error" || stated == "load_error" ? stated : "not_run");
  }
  EXPECT_EQ(seen.labels["kernel_2"].rootCause, "build.missing-include");
  EXPECT_EQ(seen.labels["kernel_16"].rootCause, "build.mixed-min-max");
  EXPECT_THAT(seen.labels["kernel_1"].findings,
              testing::Contains(testing::Field(&Finding::cause, "harness.toolchain-drift")));
  expectValid(seen, {"compiles", "reason"});
  EXPECT_EQ(triageOn(machine, cases).current, cases.size());
}

TEST(Examples, ShowWhatTheirBindingsSayOnCpuTensors) {
  std::vector<TriageCase> cases = exampleCases();
  std::erase_if(cases, [](const TriageCase &example) {
    const std::string stated = statedOutcome(example.kernel);
    return stated != "call_error" && stated != "host_error";
  });
  Triaged seen = triageOn(hostMachine(), cases);
  EXPECT_EQ(seen.labels["kernel_4"].rootCause, "interface.optional-argument");
  EXPECT_THAT(seen.labels["kernel_4"].summary, HasSubstr("called with (Tensor, float, NoneType)"));
  EXPECT_EQ(seen.labels["kernel_5"].rootCause, "interface.rejects-valid-input");
  EXPECT_EQ(seen.labels["kernel_5"].evidence, Evidence::Proven);
  EXPECT_EQ(seen.labels["kernel_5"].line, 10);
}

TEST(Examples, AreExplainedOnTheCpu) {
  const std::vector<TriageCase> cases = exampleCases();
  Triaged seen =
      triageOn(must(findMachine({.device = Device::Cpu, .budget = {.seconds = 6000}})), cases);
  for (const auto &[kernel, stored] : cases) {
    const Label &label = seen.labels[kernel.path.stem()];
    EXPECT_EQ(outcomeName(label.outcome), statedOutcome(kernel)) << kernel.path << label.summary;
    EXPECT_EQ(label.device, "cpu");
  }
  expectExplained(seen);
  expectValid(seen, {"patch", "pattern", "other_causes", "witnesses"});
}

TEST(OnGpu, EachExampleHasItsOutcomeWhateverItsNeighboursDo) {
  Machine machine = must(findMachine({.timeoutSeconds = 3, .budget = {.seconds = 6000}}));
  if (!machine.gpu) GTEST_SKIP() << machine.whyNoGpu;
  // In one worker, a sound kernel follows each that does harm.
  machine.workers = 1;
  const TestFolder folder;
  std::vector<TriageCase> cases = exampleCases();
  const Case sound = cases.front().kernel;
  for (const char *name : {"scribbles", "crashes", "hangs"}) {
    const Path harmful = Path(kSourceFolder) / "tests/triage/neighbours" / name;
    cases.push_back({{.path = harmful.string() + ".cu", .taskPath = sound.taskPath}});
    cases.push_back(
        {{.path = folder.write(std::string("after_") + name + ".cu", must(readSource(sound))),
          .taskPath = sound.taskPath}});
  }
  // With the builds in the cache, the second run keeps the order of the cases.
  for (const unsigned jobs : {machine.jobs, 1U}) {
    machine.jobs = jobs;
    Triaged seen = triageOn(machine, cases);
    for (const auto &[kernel, stored] : cases) {
      const Label &label = seen.labels[kernel.path.stem()];
      EXPECT_EQ(outcomeName(label.outcome), statedOutcome(kernel)) << kernel.path << label.summary;
    }
    expectExplained(seen);
    EXPECT_THAT(seen.labels["scribbles"].summary, HasSubstr("memory that is not its own"));
    EXPECT_THAT(seen.labels["kernel_7"].summary, HasSubstr("40 of them NaN"));
  }
}

}  // namespace
}  // namespace cutriage
