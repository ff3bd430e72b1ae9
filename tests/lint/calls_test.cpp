#include <gmock/gmock.h>

#include "analyzer/call_text.h"
#include "lint/linter.h"
#include "lint/project/config.h"
#include "tests/helpers.h"

namespace cutriage {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

TEST(CallText, PrintsWhatItReads) {
  for (const char *text :
       {"ops::norm(x: bf16[4, 8] strides [1, 4], w: i64[8] cpu, eps: 1e-05, dims: [0, -1])",
        "run({data: f16[?], rows: 3}, None, True, (\"a\", 2.0), i8, e4m3[])"})
    EXPECT_EQ(printCall(must(parseCall(text)).call), text);
  const CallPattern pattern =
      must(parseCall("(x = torch.float32[n = 1..64, 2..3], y: half[n])", {9}));
  EXPECT_EQ(printCall(pattern.call), "(x: f32[9, 2], y: f16[9])");
  ASSERT_EQ(pattern.ranges.size(), 2U);
  EXPECT_EQ(pattern.ranges[0].most, 64);
}

TEST(CallText, AnErrorNamesTheCauseAndShowsTheForm) {
  for (const auto &[text, cause] : std::map<std::string, std::string>{
           {"f(x: f32[4]", "expected `,` or `)` at its end"},
           {"f(x: f33[4])", "f33 is no dtype"},
           {"f(x: f32[n])", "no size that was named before"},
           {"f(x: f32[9..2])", "9..2 is no range"},
           {"f(x: f32[-1])", "negative"},
           {"f(x: 1, x: 2)", "x is given twice"},
           {"f(x: f32[4] strides [1, 1])", "each size needs one stride"},
           {"f(f32[99999999, 99999999])", "too large"},
           {"f(x: )", "expected a value"},
           {"f() g", "expected the end"},
           {"f(" + std::string(99, '['), "nested too deeply"}})
    EXPECT_THAT(toString(parseCall(text).takeError()),
                AllOf(HasSubstr(cause), HasSubstr("A call looks like")));
}

constexpr const char *kPlainRows = R"(
__global__ void fill(float *data) { data[blockIdx.x * 64 + threadIdx.x] = 0; }
// cutriage: (data: f32[100],
//            n: 100)
void round_up(float *data, int n, cudaStream_t stream) { fill<<<(n + 63) / 64, 64, 0, stream>>>(data); }
struct Job { float *data; int n; };
void of_job(const Job &job) { fill<<<job.n / 64, 64>>>(job.data); }
)";

constexpr const char *kTwoBindings = R"(#include <torch/extension.h>
__global__ void twice(const float *x, float *y) { y[threadIdx.x] = 2 * x[threadIdx.x]; }
torch::Tensor scale(torch::Tensor x) {
  TORCH_CHECK(x.numel() % 8 == 0);
  auto y = torch::empty_like(x);
  twice<<<1, x.numel()>>>(x.data_ptr<float>(), y.data_ptr<float>());
  return y;
}
torch::Tensor same(torch::Tensor x, int64_t dim) { return x; }
PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("doubled", &scale); m.def("same", &same); }
)";

class Calls : public testing::Test {
 protected:
  LintResult lint(const char *source, const LintOptions &options, const char *task = nullptr) {
    Case kernel{.path = folder.write("kernel.cu", source)};
    if (task != nullptr) kernel.taskPath = folder.write("task.py", task);
    return must(must(Linter::create(options))->lint(kernel));
  }

  static std::string errorsOf(const LintResult &result) {
    std::string text = result.inputProblem;
    for (const Finding &finding : result.findings)
      if (finding.severity == Severity::Error) text += finding.message + "\n";
    return text;
  }

  const TestFolder folder;
};

TEST_F(Calls, WhatGoesWrongInOneIsAnError) {
  EXPECT_THAT(errorsOf(lint(kPlainRows, {.calls = {"round_up(f32[128], n: 128)"}})), IsEmpty());
  EXPECT_THAT(errorsOf(lint(kPlainRows, {.calls = {"round_up(f32[128], 128)",
                                                   "of_job({data: f32[60], n: 64})"}})),
              AllOf(HasSubstr("in the call of_job("), HasSubstr("has 60 elements")));
}

TEST_F(Calls, ARangeGivesTheSmallestThatBreaks) {
  EXPECT_THAT(errorsOf(lint(kPlainRows, {.calls = {"round_up(f32[n = 64..4096], n)"}})),
              HasSubstr("round_up(data: f32[65], n: 65, "));
  EXPECT_THAT(errorsOf(lint(kTwoBindings, {.calls = {"doubled(f32[1..5000])"}})),
              AllOf(HasSubstr("doubled(x: f32[1032])"), Not(HasSubstr("check fails"))));
}

TEST_F(Calls, StandInCommentsAndInTheProject) {
  const auto of = [](const ProjectCalls &calls) {
    return LintOptions{.projectCallsOf = [calls](const Case &) { return calls; }};
  };
  EXPECT_THAT(errorsOf(lint(kPlainRows, of({.inComments = true}))), HasSubstr("has 100 elements"));
  EXPECT_THAT(errorsOf(lint(kPlainRows, of({{"elsewhere(1)", "round_up(f32[7], 7)"}}))),
              AllOf(HasSubstr("has 7 elements"), Not(HasSubstr("elsewhere"))));
  const auto config = [&](const char *text) { return loadConfig(folder.write("c.yaml", text)); };
  EXPECT_EQ(must(config("calls: ['f(x: f32[2])']")).calls.size(), 1U);
  EXPECT_THAT(toString(config("calls:\n  - f(x: 1)").takeError()), HasSubstr("in quotes"));
  EXPECT_THAT(toString(config("calls: ['(1)']").takeError()), HasSubstr("name of its function"));
  EXPECT_THAT(toString(config("calls: ['f(']").takeError()), HasSubstr("A call looks like"));
}

TEST_F(Calls, OneThatDoesNotFitShowsOneThatWould) {
  const LintResult result =
      lint(kPlainRows, {.calls = {"round_up(f32[4])", "round_up(f32[4], 0.5)", "round_up(m: 1)",
                                  "of_job(1, 2)", "absent()"}});
  EXPECT_THAT(result.inputProblem,
              AllOf(HasSubstr("n is not given"), HasSubstr("n cannot be a float"),
                    HasSubstr("no parameter m"), HasSubstr("fewer parameters"),
                    HasSubstr("like `round_up(data: f32[?], n: 32, stream: None)`"),
                    HasSubstr("no host function absent; a call or --entry may name round_up")));
  EXPECT_EQ(result.analysis, LintResult::Analysis::Partial);
  EXPECT_THAT(toString(Linter::create({.calls = {"f("}}).takeError()), HasSubstr("looks like"));
}

TEST_F(Calls, ALaunchThatNoneReachesIsNamed) {
  const char *source = R"(
    __global__ void rare() { __shared__ int a[256]; a[threadIdx.x * 2] = 0; }
    void run(int n) { if (n * n == 2) rare<<<1, 128>>>(); }
    void other() {})";
  const LintResult result = lint(source, {});
  EXPECT_EQ(result.reason, "line 3: no call was found that reaches the launch of rare");
  EXPECT_THAT(result.findings, IsEmpty());
  EXPECT_EQ(lint(source, {.entry = "run"}).reason, result.reason);
}

TEST_F(Calls, AFileOfAProjectIsFollowedThroughItsBinding) {
  // With the macros of an extension's build, these halves have one operator to compare them.
  folder.write("common.h", "#include <torch/extension.h>");
  folder.write("module.cpp", R"(#include <torch/extension.h>
void run(at::Tensor x);
void elsewhere(at::Tensor x);
void checked(at::Tensor x) { TORCH_CHECK(x.numel() <= 1024 && x.numel() > 0); run(x); }
PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("run", &checked); m.def("other", &elsewhere); })");
  const char *source = R"(#include "common.h"
__global__ void k(at::Half *x, float4 *pair) { if (x[0] < x[1]) atomicExch(pair, float4()); }
void run(at::Tensor x) { k<<<1, x.numel()>>>(x.data_ptr<at::Half>(), (float4 *)x.data_ptr()); })";
  const LintResult result = lint(source, {});
  EXPECT_THAT(errorsOf(result), IsEmpty());
  EXPECT_EQ(result.analysis, LintResult::Analysis::Complete) << result.reason;
  EXPECT_EQ(std::ranges::count(result.findings, "launch-limits", &Finding::rule), 0);
  const Case alone{.path = folder.write("alone/k.cu", source)};
  folder.write("alone/common.h", "#include <c10/util/Half.h>\n#include <ATen/core/Tensor.h>");
  EXPECT_TRUE(must(must(Linter::create())->lint(alone)).compiles);
}

TEST_F(Calls, AShortTaskIsEnough) {
  EXPECT_THAT(errorsOf(lint(kTwoBindings, {.entry = "doubled"},
                            "import torch\ndef get_inputs(): return [torch.randn(2048)]")),
              HasSubstr("2048 threads"));
  EXPECT_THAT(errorsOf(lint(kTwoBindings, {.entry = "doubled"}, R"(import torch
class Model(torch.nn.Module):
    def forward(self, x): return 3 * x
def get_inputs(): return [torch.randn(64)]
def get_init_inputs(): return []
)")),
              HasSubstr("where the reference has"));
  EXPECT_THAT(lint(kPlainRows, {}, "size = 3").inputProblem,
              AllOf(HasSubstr("defines no get_inputs"), HasSubstr("def get_inputs(): return")));
}

}  // namespace
}  // namespace cutriage
