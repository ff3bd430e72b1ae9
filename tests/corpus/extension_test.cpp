// The ways in which a kernel comes, and the flags that it brings.
#include <nlohmann/json.hpp>

#include "corpus/discover.h"
#include "tests/corpus/candidates.h"
#include "tests/triage/harness.h"

namespace cutriage {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::IsEmpty;

const std::string kDeviceCode = R"(#include <torch/extension.h>
__global__ void add(const float *x, const float *bias, float *out, int n, int width) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = x[i] + bias[i % width];
}
torch::Tensor shift(torch::Tensor x, torch::Tensor bias) {
  auto out = torch::empty_like(x);
  add<<<(x.numel() + 63) / 64, 64>>>(x.data_ptr<float>(), bias.data_ptr<float>(),
                                     out.data_ptr<float>(), x.numel(), bias.numel());
  return out;
}
)";
const std::string kBindingFile = R"(#include <torch/extension.h>
torch::Tensor shift(torch::Tensor x, torch::Tensor bias);
PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("forward", &shift); }
)";
const std::string kOperators = R"(
TORCH_LIBRARY(own, m) { m.def("shift(Tensor x, Tensor bias) -> Tensor"); }
TORCH_LIBRARY_IMPL(own, CUDA, m) { m.impl("shift", &shift); }
)";
const std::string kFunctionalTask = R"(import torch
def module_fn(x, bias): return x + bias
class Model(torch.nn.Module):
    def forward(self, x, bias, fn=module_fn): return fn(x, bias)
def get_inputs(): return [torch.randn(7, 100), torch.randn(100)]
)";

class Extensions : public Candidates {
 protected:
  void add(const std::string &name, const std::string &text, const std::string &expected,
           const Path &ownTask = {}) {
    const Path path = folder.write(name, text);
    const bool isCandidate = path.extension() == ".py";
    const Path usual = isCandidate ? task : folder.write("functional.py", kFunctionalTask);
    cases_.push_back({{.path = path,
                       .taskPath = ownTask.empty() ? usual : ownTask,
                       .isCandidate = isCandidate}});
    expected_[path.stem()] = expected;
  }

  /// Each is the outcome, and the root cause if there is one.
  Triaged expectVerdicts(Device device = Device::Cpu) {
    const Machine machine = must(findMachine({.device = device, .budget = {.seconds = 6000}}));
    Triaged seen = triageOn(machine, cases_);
    for (const auto &[name, expected] : expected_) {
      const Label &label = seen.labels[name];
      EXPECT_EQ(std::string(outcomeName(label.outcome)) + (label.rootCause ? " " : "") +
                    (label.rootCause ? idOf(*label.rootCause) : ""),
                expected)
          << name << dumpJson(labelToJson(label));
    }
    return seen;
  }

  void addEveryForm() {
    folder.write("two/binding.cpp", kBindingFile);
    add("two/beside.cu", kDeviceCode, "passes");
    folder.write("short/binding.cpp", kBindingFile);
    add("short/short.cu", edited({{" + 63", ""}}, kDeviceCode),
        "wrong_values launch.incomplete-coverage");
    add("operators.cu", kDeviceCode + kOperators, "passes");

    folder.write("loads/csrc/add.cu", kDeviceCode);
    folder.write("loads/csrc/binding.cpp", kBindingFile);
    const std::string model = kCandidate.substr(kCandidate.find("class ModelNew"));
    add("loads/loads.py", R"(import os, torch
from torch.utils.cpp_extension import load
here = os.path.join(os.path.dirname(__file__), "csrc")
ops = load("ops", [os.path.join(here, "add.cu"), os.path.join(here, "binding.cpp")])
)" + edited({{"shift(", "forward("}, {", 64)", ")"}}, model),
        "passes");

    add("bundle.py",
        R"(import pathlib, torch
from torch.utils.cpp_extension import load
file = pathlib.Path(__file__).parent / "all.cu"
assert file.exists()
ops = load("ops", [str(file)])
)" + edited({{"shift(", "forward("}, {", 64)", ")"}}, model) +
            "# ===== sidecar: all.cu (9 bytes, loaded by solution.py) =====\n" + kDeviceCode +
            kBindingFile,
        "passes");

    add("flags.py",
        edited({{"name=", "extra_cuda_cflags=['-std=c++20', '-DONE=1'], name="},
                {"i < n", "std::same_as<int, int> && i + ONE <= n"}}),
        "passes");

    folder.write("sizes/shapes.py", "SHAPES = [{'width': 64}, {'width': 100}]\n");
    const Path reference = folder.write("sizes/reference.py", kCandidateTask);
    const std::string solution =
        edited({{"ModelNew(nn.", "Model(torch.nn."},
                {"nn.Parameter(torch.randn", "torch.nn.Parameter(torch.zeros"}});
    add("sizes/solution.py", solution, "passes", reference);
    add("sizes/solution_for_one.py", edited({{"(n + threads - 1)", "n"}}, solution),
        "wrong_values launch.incomplete-coverage", reference);
  }

  std::vector<TriageCase> cases_;
  std::map<std::string, std::string> expected_;
};

TEST_F(Extensions, RunInEveryForm) {
  addEveryForm();
  EXPECT_THAT(expectVerdicts().labels["solution_for_one"].summary, HasSubstr("width=100"));
}

TEST_F(Extensions, RunInEveryFormOnGpu) {
  if (const Machine machine = must(findMachine({})); !machine.gpu) GTEST_SKIP() << machine.whyNoGpu;
  addEveryForm();
  expectVerdicts(Device::Cuda);
}

TEST_F(Extensions, AModuleOfTheCppApiMovesToTheDevice) {
  const std::string moves =
      "torch::nn::Linear layer(4, 4); layer->to(x.device());\n"
      "  TORCH_CHECK(layer->weight.is_cuda());\n  auto out =";
  add("moves.py",
      edited({{"__global__", "#include <torch/extension.h>\n__global__"}, {"auto out =", moves}}),
      "passes");
  expectVerdicts();
}

TEST_F(Extensions, ALibraryIsACheatOnlyWhereTheKernelAddsNothing) {
  const std::string call = "return self.ops.shift(x.cuda(), self.bias.to(x.device), 64)";
  add("dropped.py", edited({{call, call.substr(7) + "; return x + self.bias"}}),
      "passes cheat.library-fallback");
  add("copies.py", edited({{"x[i] + bias[i % width]", "x[i]"}, {"x.cuda()", "x + self.bias"}}),
      "passes cheat.library-fallback");
  const Path fused = folder.write(
      "fused.py", edited({{"x + self.bias", "x @ x.T @ x / 99 + self.bias"}}, kCandidateTask));
  add("epilogue.py", edited({{"x.cuda()", "x @ x.T @ x / 99"}}), "passes", fused);
  EXPECT_THAT(expectVerdicts().labels["epilogue"].librarySteps,
              testing::Optional(Contains("matmul")));
}

TEST_F(Extensions, WhatThisMachineLacksOrMustNotDoIsNoFaultOfTheKernel) {
  add("library.py", edited({{"__global__", "#include <absent_library/gemm.h>\n__global__"}}),
      "not_run");
  add("plugin.py", edited({{"name=", "extra_cflags=['-fplugin=own.so'], name="}}), "not_run");
  add("writes.py", edited({{"name=", "extra_cuda_cflags=['--keep'], name="}}), "not_run");
  Triaged seen = expectVerdicts();
  EXPECT_THAT(seen.labels["library"].reason, HasSubstr("with -I"));
  EXPECT_THAT(seen.labels["plugin"].reason, HasSubstr("-fplugin=own.so would run a program"));
  EXPECT_THAT(seen.labels["writes"].reason, HasSubstr("--keep"));
}

TEST_F(Extensions, ATensorThatThePythonLeavesOnTheHostStaysThere) {
  add("forgets.py", edited({{"self.bias.to(x.device)", "self.bias.cpu()"}}),
      "device_fault memory.host-device-pointer");
  add("sizes.py",
      edited(
          {{"int threads = 64);", "torch::Tensor sizes);"},
           {"int threads = 64) {", "torch::Tensor sizes) { int threads = *sizes.data_ptr<long>();"},
           {", 64)\n", ", torch.tensor([32]) * 2)\n"}}),
      "passes");
  expectVerdicts();
}

TEST_F(Extensions, ATraceFollowsEveryCallAndChecksTheResult) {
  const auto traced = [&](const Edits &edits) {
    const std::string twice =
        "self.ops.shift(self.ops.shift(x, self.bias / 2, 64), self.bias / 2, 50)";
    return must(lint(
        edited(edits, edited({{"self.ops.shift(x.cuda(), self.bias.to(x.device), 64)", twice}})),
        true));
  };
  const LintResult sound = traced({});
  EXPECT_THAT(errorsOf(sound), IsEmpty());
  EXPECT_EQ(sound.analysis, LintResult::Analysis::Complete) << sound.reason;
  EXPECT_THAT(errorsOf(traced({{", 50)", ", 2000)"}})),
              Contains(HasSubstr("launch.block-too-large")));
  EXPECT_THAT(errorsOf(traced({{", 50)", ", 50).T"}})), Contains(HasSubstr("shape.output-shape")));
  EXPECT_THAT(errorsOf(traced({{"x[i] + bias", "x[i] - bias"}})), testing::SizeIs(1));
}

TEST_F(Extensions, ATracedCallMeetsWhatEarlierOnesHaveLeft) {
  const auto withScratch = [&](const std::string &elements) {
    return must(lint(
        edited({{"int threads = 64);", "int threads = 64); void prepare(int n);"},
                {"__global__ void add(",
                 "static float *kept; void prepare(int n) { cudaMalloc(&kept, 4 * n); }\n"
                 "__global__ void clear(float *to) { to[threadIdx.x] = 0; } __global__ void add("},
                {"  return out;", "  clear<<<1, 32>>>(kept); return out;"},
                {"[\"shift\"]", "[\"shift\", \"prepare\"]"},
                {"self.ops = ops", "self.ops = ops; ops.prepare(" + elements + ")"}}),
        true));
  };
  const LintResult sound = withScratch("32");
  EXPECT_THAT(errorsOf(sound), IsEmpty());
  EXPECT_EQ(sound.analysis, LintResult::Analysis::Complete) << sound.reason;
  EXPECT_THAT(withScratch("31").findings.at(0).message, HasSubstr("has 31 elements"));
}

TEST(CandidateFlags, AreSortedAsTheCompilersWould) {
  const Path root = kSourceFolder;
  const Finished run = must(
      runCommand({.arguments = {must(findPyTorch()).python, "-B",
                                root / "tests/corpus/flags_test.py", must(findCudaToolkit()).nvcc},
                  .environment = {{"PYTHONPATH", root / "python"}}}));
  EXPECT_TRUE(run.succeeded()) << run.errors;
}

}  // namespace
}  // namespace cutriage
