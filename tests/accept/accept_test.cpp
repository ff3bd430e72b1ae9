#include <random>

#include "report/acceptance.h"
#include "tests/cli/harness.h"
#include "triage/accept/accept.h"

namespace cutriage {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;

const std::string kRowSumTask = R"(import torch
def module_fn(x): return x.sum(dim=1, keepdim=True)
class Model(torch.nn.Module):
    def forward(self, x, fn=module_fn): return fn(x)
def get_inputs(): return [torch.rand(12, 300)]
)";

class Accept : public Cli {
 protected:
  /// The sound kernel, with one piece of its text replaced.
  Finished acceptWith(const std::string &old, const std::string &fresh) const {
    std::string source = must(readFile(Path(kSourceFolder) / "tests/accept/row_sum.cu"));
    folder_.write("old.cu", source);
    folder_.write("new.cu", source.replace(source.find(old), old.size(), fresh));
    folder_.write("task.py", kRowSumTask);
    return run("cutriage accept new.cu --task task.py --before old.cu --device cpu --log log");
  }
};

TEST_F(Accept, ASoundKernelPassesAndTheReportSaysWhatWasLeftOut) {
  const Finished finished = acceptWith("  float sum = 0;",
                                       "  float sum = 0;\n"
                                       "  if (columns > 100000)\n    out[blockIdx.x] = -1;");
  EXPECT_EQ(finished.exitCode, 2) << finished.errors << finished.output;
  EXPECT_THAT(finished.output,
              AllOf(HasSubstr("### Undecided: `new.cu`"), HasSubstr("| speed | **undecided** |"),
                    HasSubstr("| tile-plus-1 | `[9, 257]` | passed |"),
                    HasSubstr("| empty | `[0, 300]` | passed |"),
                    HasSubstr("| unaligned | `[12, 300]` | passed |"),
                    HasSubstr("| nan | `[12, 300]` | passed |"),
                    HasSubstr("| infinities | `[12, 300]` | passed |"),
                    ContainsRegex("strided .* input refused .*x must be contiguous"),
                    ContainsRegex("line coverage .* not run: 11`")));
  EXPECT_THAT(finished.errors, HasSubstr("nothing was timed"));
  const Finished alone = run("cutriage accept new.cu --task task.py --device cpu");
  EXPECT_EQ(alone.exitCode, 0);
  EXPECT_THAT(alone.output, AllOf(HasSubstr("### Accepted"), HasSubstr("| speed | left out |")));
}

TEST_F(Accept, AKernelThatIsWrongOnlyAtABoundaryIsRefused) {
  const Finished finished = acceptWith("column < columns", "column < columns / 4 * 4");
  EXPECT_EQ(finished.exitCode, 1);
  EXPECT_THAT(finished.output, AllOf(HasSubstr("| task | `[12, 300]` | passed |"),
                                     HasSubstr("| size-1 | `[1, 1]` | **failed** |")));
}

TEST_F(Accept, AKernelThatFailsOnEmptyUnalignedOrNonFiniteInputsIsRefused) {
  folder_.write("task.py", kRowSumTask);
  folder_.write("new.cu", R"(#include <torch/extension.h>
__global__ void row_sum(const float *x, float *out, int columns) {
  const float *row = x + blockIdx.x * columns;
  float sum = 0;
  int i = 0;
  for (; columns % 2 == 0 && i < columns; i += 2) {
    const float2 pair = *reinterpret_cast<const float2 *>(row + i);
    sum += fminf(pair.x, 1e30f) + pair.y;
  }
  for (; i < columns; ++i) sum += row[i];
  out[blockIdx.x] = sum;
}
torch::Tensor forward(torch::Tensor x) {
  x = x.contiguous();
  auto out = torch::empty({x.size(0), 1}, x.options());
  row_sum<<<x.size(0), 1>>>(x.data_ptr<float>(), out.data_ptr<float>(), x.size(1));
  return out;
}
PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("forward", &forward); }
)");
  const Finished finished = run("cutriage accept new.cu --task task.py --device cpu");
  EXPECT_EQ(finished.exitCode, 1);
  EXPECT_THAT(finished.output,
              AllOf(HasSubstr("| task | `[12, 300]` | passed |"),
                    ContainsRegex("empty .*failed.*launch_error"),
                    ContainsRegex("unaligned .*failed.*device_fault"),
                    HasSubstr("| nan | `[12, 300]` | **failed** | `1 of 12 values are wrong"),
                    HasSubstr("| infinities | `[12, 300]` | **failed** | `1 of 12 values")));
}

TEST_F(Accept, ARaceIsRefused) {
  const Finished finished = acceptWith("__syncthreads();  // Each", "// Each");
  EXPECT_EQ(finished.exitCode, 1);
  EXPECT_THAT(finished.output, HasSubstr("| sanitizers | **failed** | `task, line 14: "));
}

TEST_F(Accept, BadInputIsNoVerdict) {
  EXPECT_THAT(acceptWith("sum = 0", "sum = gone").output, HasSubstr("| lint | **failed** |"));
  folder_.write("broken.py", "def (");
  for (const auto &[arguments, message] :
       {std::pair{"old.cu --task broken.py", "broken.py"},
        {". --task task.py", "one CUDA kernel"},
        {"old.cu --task task.py --before gone.cu", "gone.cu: cannot read"},
        {"old.cu --task task.py --log ./old.cu", "would overwrite one of the inputs"}}) {
    const Finished finished = run("cutriage accept " + std::string(arguments));
    EXPECT_EQ(finished.exitCode, 2);
    EXPECT_THAT(finished.errors, HasSubstr(message));
  }
}

TEST(AcceptCase, OnlyACleanExceptionAtABoundaryIsARefusal) {
  using enum Check::Status;
  Measurement seen{.stage = Measurement::Stage::Call, .errorType = "RuntimeError", .error = "no"};
  EXPECT_EQ(judgeCase("size-1", seen).status, Refused);
  EXPECT_EQ(judgeCase("", seen).status, Failed);
  seen.ending = Measurement::Ending::Died;
  EXPECT_EQ(judgeCase("size-1", seen).status, Failed);
  seen = {.stage = Measurement::Stage::Call, .cudaError = "invalid configuration argument"};
  EXPECT_EQ(judgeCase("size-1", seen).status, Failed);
  seen.unsupported = "it calls cuBLAS";
  const Acceptance found{.cases = {{"", judgeCase("", seen)}}};
  EXPECT_EQ(found.verdict(), Acceptance::Verdict::Undecided);
}

/// Made-up rounds around `seconds`: 3% of jitter, and one in ten disturbed by a neighbour.
Samples noisy(double seconds, std::mt19937 &random) {
  Samples samples{.repeat = 10};
  for (int round = 0; round < 41; ++round)
    samples.total.push_back(seconds * std::normal_distribution(1.0, 0.03)(random) *
                            (random() % 10 == 0 ? 2 : 1));
  samples.gpu = samples.total;
  return samples;
}

TEST(AcceptSpeed, NoiseIsNoSlowdownAndATenthIsOne) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): a test must repeat.
  const auto alarms = [&](double before, double after) {
    int count = 0;
    for (int trial = 0; trial < 1000; ++trial)
      count += slowdownOf(noisy(before, random).total, noisy(after, random).total).isReal() ? 1 : 0;
    return count;
  };
  EXPECT_EQ(alarms(1e-4, 1e-4), 0);
  EXPECT_EQ(alarms(5e-6, 5.5e-6), 0);
  EXPECT_GT(alarms(1e-4, 1.1e-4), 950);
}

TEST(AcceptSpeed, OneSlowerCaseRefusesAndIsMarked) {
  const auto timed = [](const char *name, double before, double after) {
    return CaseResult{
        .check = {name},
        .times = {{"before", {5, {before}, {before}}}, {"after", {5, {after}, {after}}}}};
  };
  Acceptance found{.gpu = "a GPU", .cases = {timed("task", 2e-4, 1e-4)}};
  EXPECT_EQ(judgeSpeed(found.cases).status, Check::Status::Passed);
  found.cases.push_back(timed("size-1", 1e-3, 2e-3));
  found.checks = {judgeSpeed(found.cases), {"lint", Check::Status::Passed, "a|b `c`\n"}};
  EXPECT_THAT(acceptanceMarkdown("k.cu", found),
              AllOf(HasSubstr("### Refused"), HasSubstr("`a¦b 'c'\\x0a`"),
                    HasSubstr("| task | 200.0 | 100.0 |  |  | -50.0% (noise 2.0%) |"),
                    HasSubstr("+100.0% (noise 2.0%) **slower**")));
  EXPECT_THAT(benchmarkLines("sum", found),
              HasSubstr(R"("framework":"after","name":"sum","device":"GPU","backward":false,)"
                        R"("speed":{"repeat":5,"total":2.0,"gpu_time":2.0})"));
}

TEST_F(Accept, EveryKernelOfACaseIsTimedInEveryRound) {
  const Extension kernel{folder_.write("kernel.py", "def forward(x): return x.sum(1)\n"), "kernel"};
  TimingRequest request{.task = folder_.write("task.py", kRowSumTask),
                        .kernels = {{"before", kernel}, {"after", kernel}},
                        .cases = {{"", {"after", "before"}}, {"size-1", {"after"}}},
                        .readable = {folder_.path()}};
  const Timings timings = must(timeKernels(must(findPyTorch()), "cpu", request));
  using testing::Key;
  EXPECT_THAT(timings.cases.at(1), testing::ElementsAre(Key("after"), Key("eager")));
  const CaseTimes &times = timings.cases.at(0);
  EXPECT_EQ(times.at("before").repeat, times.at("after").repeat);
  EXPECT_EQ(times.at("before").total.size(), 41);
}

}  // namespace
}  // namespace cutriage
