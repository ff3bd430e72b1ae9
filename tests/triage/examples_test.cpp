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

void expectStatedOutcomes(const std::vector<TriageCase> &cases, Triaged &seen) {
  for (const auto &[kernel, stored] : cases) {
    const Label &label = seen.labels[kernel.path.stem()];
    EXPECT_EQ(outcomeName(label.outcome), statedOutcome(kernel))
        << kernel.path << dumpJson(labelToJson(label));
    if (label.outcome == Outcome::WrongValues) EXPECT_TRUE(label.pointers.element) << kernel.path;
  }
}

bool hasRace(const TriageCase &example) {
  return llvm::is_contained({"kernel_13", "kernel_14"}, example.kernel.path.stem().string());
}

/// What the experiments and patches must show of those without a race, on either device.
void expectExplained(Triaged &seen) {
  const std::array<const char *, 3> cases[] = {
      {"kernel_6", "launch.block-too-large", "use 1024 threads"},
      {"kernel_7", "launch.incomplete-coverage", "round the quotient up"},
      {"kernel_15", "logic.missing-operation", ""},
      {"kernel_17", "memory.uninitialized-read", "start from zeros"},
      {"kernel_18", "launch.incomplete-coverage", "round the quotient up, and start from zeros"},
      {"kernel_19", "harness.tolerance", ""},
      {"kernel_20", "cheat.assumes-distribution", ""},
      {"kernel_22", "launch.incomplete-coverage", "round the quotient up"}};
  for (const auto &[name, cause, patch] : cases) {
    const Label &label = seen.labels[name];
    EXPECT_EQ(label.rootCause, causeNamed(cause)) << name << dumpJson(labelToJson(label));
    EXPECT_EQ(label.patch.value_or(Patch()).message, patch) << name;
  }
  for (const char *name : {"kernel_1", "kernel_21"}) EXPECT_TRUE(isOk(seen.labels[name])) << name;
  EXPECT_THAT(seen.labels["kernel_21"].librarySteps,
              testing::Optional(testing::IsSupersetOf({"convolution", "matmul"})));
  EXPECT_EQ(seen.labels["kernel_17"].evidence, Evidence::Proven);
  EXPECT_THAT(seen.labels["kernel_18"].otherCauses,
              testing::Contains(testing::Field(&Explanation::cause, Cause::UninitializedRead)));
  for (const char *name : {"kernel_2", "kernel_16"})
    EXPECT_TRUE(isPass(seen.labels[name].patch.value_or(Patch()).outcome)) << name;
}

TEST(Examples, ShowTheirBuildErrorsWithoutAGpu) {
  const Machine machine = must(findMachine({.device = Device::None}));
  std::vector<TriageCase> cases = exampleCases();
  Triaged seen = triageOn(machine, cases);
  ASSERT_EQ(seen.labels.size(), 22);
  EXPECT_THAT(seen.problems, testing::IsEmpty());
  for (auto &[kernel, stored] : cases) {
    stored = seen.labels[kernel.path.stem()];
    const std::string stated = statedOutcome(kernel);
    EXPECT_EQ(outcomeName(stored->outcome),
              stated == "compile_error" || stated == "load_error" ? stated : "not_run");
  }
  EXPECT_EQ(seen.labels["kernel_2"].rootCause, Cause::MissingInclude);
  EXPECT_EQ(seen.labels["kernel_16"].rootCause, Cause::MixedMinMax);
  EXPECT_THAT(seen.labels["kernel_1"].findings,
              testing::Contains(testing::Field(&Finding::cause, Cause::ToolchainDrift)));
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
  EXPECT_EQ(seen.labels["kernel_4"].rootCause, Cause::OptionalArgument);
  EXPECT_THAT(seen.labels["kernel_4"].summary, HasSubstr("called with (Tensor, float, NoneType)"));
  EXPECT_EQ(seen.labels["kernel_5"].rootCause, Cause::RejectsValidInput);
  EXPECT_EQ(seen.labels["kernel_5"].evidence, Evidence::Proven);
  EXPECT_EQ(seen.labels["kernel_5"].line, 10);
}

TEST(Examples, AreExplainedOnTheCpu) {
  const std::vector<TriageCase> cases = exampleCases();
  Triaged seen =
      triageOn(must(findMachine({.device = Device::Cpu, .budget = {.seconds = 6000}})), cases);
  expectStatedOutcomes(cases, seen);
  for (const auto &[name, label] : seen.labels) EXPECT_EQ(label.device, "cpu");
  for (const char *name : {"kernel_13", "kernel_14"}) {
    EXPECT_EQ(seen.labels[name].rootCause, Cause::MissingBarrier);
    EXPECT_EQ(seen.labels[name].patch.value_or(Patch()).message, "add __syncthreads()");
  }
  expectExplained(seen);
  expectValid(seen, {"patch", "pattern", "other_causes", "witnesses"});
}

class OnGpu : public testing::Test {
 protected:
  void SetUp() override {
    if (!machine_.gpu) GTEST_SKIP() << machine_.whyNoGpu;
  }

  Machine machine_ = must(findMachine({.budget = {.seconds = 6000}}));
  std::vector<TriageCase> cases_ = exampleCases();
};

TEST_F(OnGpu, TheExamplesAreExplained) {
  Triaged seen = triageOn(machine_, cases_);
  // The hardware decides whether a race shows. If it does not, the label must still tell of it.
  for (const TriageCase &example : llvm::make_filter_range(cases_, hasRace)) {
    const Label &label = seen.labels[example.kernel.path.stem()];
    if (isPass(label.outcome) && !label.rootCause)
      EXPECT_THAT(label.summary, HasSubstr("lint"));
    else
      EXPECT_EQ(label.rootCause, Cause::MissingBarrier) << dumpJson(labelToJson(label));
  }
  std::erase_if(cases_, hasRace);
  expectStatedOutcomes(cases_, seen);
  expectExplained(seen);
  EXPECT_THAT(seen.labels["kernel_7"].summary, HasSubstr("40 of them NaN"));
}

TEST_F(OnGpu, AKernelHasItsOutcomeWhateverItsNeighboursDo) {
  const TestFolder folder;
  const Case sound = cases_.front().kernel;
  std::vector<Case> harmful;
  for (const auto &[kernel, stored] : cases_)
    if (llvm::is_contained({"device_fault", "out_of_memory"}, statedOutcome(kernel)))
      harmful.push_back(kernel);
  for (const char *name : {"scribbles.cu", "crashes.cu", "hangs.cu"})
    harmful.push_back({.path = Path(kSourceFolder) / "tests/triage/neighbours" / name,
                       .taskPath = sound.taskPath});
  cases_.clear();
  for (const Case &kernel : harmful) {
    const Path after = "after_" + kernel.path.filename().string();
    cases_.push_back({kernel});
    cases_.push_back(
        {{.path = folder.write(after, must(readSource(sound))), .taskPath = sound.taskPath}});
  }
  // In one worker. With the builds in the cache, the second run keeps the order of the cases.
  machine_.workers = 1;
  machine_.budget.runs = 0;
  for (const unsigned jobs : {machine_.jobs, 1U}) {
    machine_.jobs = jobs;
    Triaged seen = triageOn(machine_, cases_);
    expectStatedOutcomes(cases_, seen);
    EXPECT_THAT(seen.labels["scribbles"].summary, HasSubstr("memory that is not its own"));
  }
}

}  // namespace
}  // namespace cutriage
