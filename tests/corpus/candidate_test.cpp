// KernelBench candidates and backward kernels, through lint and triage.
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "corpus/discover.h"
#include "corpus/record.h"
#include "label/label.h"
#include "lint/linter.h"
#include "report/training.h"
#include "rules/fix.h"
#include "support/process.h"
#include "tests/corpus/candidates.h"
#include "tests/triage/harness.h"

namespace cutriage {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

TEST_F(Candidates, ASoundOneIsCleanAndIsNotRun) {
  const std::string marks = "open(r'" + (folder / "ran").string() + "', 'w')\n";
  const LintResult result = must(lint(kCandidate + marks));
  EXPECT_TRUE(result.compiles);
  EXPECT_THAT(result.reason, HasSubstr("assumed"));
  EXPECT_THAT(errorsOf(result), IsEmpty());
  EXPECT_FALSE(std::filesystem::exists(folder / "ran"));

  const std::string saved = "\xEF\xBB\xBF```python\r\n# caf\xE9 核\r\n" + kCandidate + "```\r\n";
  EXPECT_TRUE(must(lint(saved)).compiles);
}

TEST_F(Candidates, WhatStopsTheImportGetsItsCauseAndLine) {
  const std::string module = "PYBIND11_MODULE(ops, m) { m.def(\"shift\", &shift); }\n\"\"\"\nops";
  const std::pair<std::string, const char *> cases[] = {
      {"", "wrapper.no-code@1"},
      {"I cannot write this kernel.", "wrapper.no-code@1"},
      {edited({{"def forward(self, x):", "def forward(self, x)"}}), "wrapper.python-syntax@27"},
      {edited({{"ModelNew", "Faster"}}), "wrapper.missing-model@21"},
      {edited({{"(nn.Module)", "(mm.Module)"}}), "wrapper.python-exception@21"},
      {edited({{"cuda_sources", "cuda_source"}}), "wrapper.load-inline-arguments@19"},
      {edited({{"cpp_sources=declared, ", ""}}), "wrapper.load-inline-arguments@19"},
      {edited({{"=declared", "=None"}}), "wrapper.load-inline-arguments@19"},
      {edited({{"=declared", "=''"}}), "wrapper.load-inline-arguments@19"},
      {edited({{"=declared", "=source"}}), "wrapper.load-inline-arguments@7"},
      {edited({{"\"ops\"", "\"my-ops\""}}), "wrapper.load-inline-arguments@19"},
      {edited({{"name=", "extra_cflags=['-std=c++14'], name="}}),
       "wrapper.load-inline-arguments@19"},
      {edited({{"name=", "extra_cuda_cflags=['-fPIC'], name="}}),
       "wrapper.load-inline-arguments@19"},
      {edited({{"name=", "extra_cflags='-O3', name="}}), "wrapper.load-inline-arguments@19"},
      {edited({{"functions=", ""}, {"name=", ""}, {"cpp_sources=", ""}, {"cuda_sources=", ""}}),
       "wrapper.load-inline-arguments@19"},
      {edited({{"name=", "no_implicit_headers=True, name="}}), "build.missing-include@19"},
      {edited({{"name=", "extra_cflags=['-DONE=1'], name="}, {"x[i] +", "ONE +"}}),
       "build.undeclared-name@8"},
      {edited({{", functions=[\"shift\"]", ""}}), "interface.missing-binding@19"},
      {edited({{", functions=[\"shift\"]", ""}, {"\"\"\"\nops", module}}),
       "build.missing-include@18"},
      {edited({{"int threads = 64);", "long threads);"}}), "build.unresolved-symbol@4"},
      {edited({{"\ntorch::Tensor shift", "\nstatic torch::Tensor shift"}}),
       "build.unresolved-symbol@11"},
      {edited({{"x[i] +", "y[i] +"}}), "build.undeclared-name@8"},
      // Python turns the escape into a line end inside the C string.
      {edited({{"  return out;", "  printf(\"done\\n\");\n  return out;"}}), "build.syntax@16"},
  };
  for (const auto &[text, expected] : cases) {
    const LintResult result = must(lint(text));
    EXPECT_THAT(errorsOf(result), ElementsAre(expected)) << text;
    EXPECT_FALSE(result.compiles) << expected;
  }
}

TEST_F(Candidates, WhatStopsTheCallLeavesItCompiling) {
  const std::pair<std::string, const char *> cases[] = {
      {edited({{"(self, size):", "(self, size, more):"}}), "wrapper.constructor-signature@22"},
      {edited({{"x.cuda()", "x * math.pi * width"}}), "wrapper.python-exception@29"},
      {edited({{"ops.shift(", "ops.forward("}}), "interface.missing-binding@29"},
  };
  for (const auto &[text, expected] : cases) {
    const LintResult result = must(lint(text));
    EXPECT_THAT(errorsOf(result), ElementsAre(expected));
    EXPECT_TRUE(result.compiles) << expected;
  }
}

TEST_F(Candidates, FollowsFlagsOwnModulesAndSeveralCalls) {
  const std::string second = R"(
def second():
    head = "#include <torch/extension.h>\nconstexpr int tile = %d;\n" % 4
    body = f"""
        int twice() {{ return {2 * 3} * tile * FACTOR; }}
        PYBIND11_MODULE(more, m) {{ m.def("twice", &twice); }}
    """
    return load_inline("more", [], [head, body.strip()], extra_cuda_cflags=["-DFACTOR=2"])
)";
  EXPECT_THAT(errorsOf(must(lint(kCandidate + second))), IsEmpty());
  EXPECT_THAT(errorsOf(must(lint(edited({{"-DFACTOR", "-DOTHER"}}, kCandidate + second)))),
              ElementsAre("build.undeclared-name@34"));
}

TEST_F(Candidates, FlagsThatPyTorchAndTheCompilersTakeAreNoError) {
  for (const std::string flags :
       {"extra_cflags=('-use_fast_math', '-std=c++14', '-std=c++17'), extra_cuda_cflags=['-DONE']",
        "extra_cuda_cflags=['--std=c++14', '-D', 'ONE=1']",
        R"(extra_cuda_cflags=['"-DONE=0 + 1" --forward-unknown-opts -Wall'])"}) {
    const std::string text = edited({{"name=", flags + ", name="}, {"i < n", "i + ONE <= n"}});
    EXPECT_THAT(errorsOf(must(lint(text))), IsEmpty()) << flags;
  }
}

/// The candidate with more code in each of its two sources.
std::string withSources(const std::string &cuda, const std::string &cpp) {
  return edited({{"=declared", "=declared + '" + cpp + "'"},
                 {"__global__", cuda + "__global__"},
                 {", int threads = 64);", ", int threads);"}});
}

TEST_F(Candidates, TheTwoSourcesDoNotSeeEachOther) {
  const auto withCpp = [&](const std::string &code) {
    return must(lint(withSources("struct Pair { int a; }; ", code)));
  };
  EXPECT_THAT(errorsOf(withCpp("int one() { return 1; }")), IsEmpty());
  EXPECT_THAT(errorsOf(withCpp(R"x(auto note = R"(no "threadIdx" here)";)x")), IsEmpty());
  EXPECT_THAT(errorsOf(withCpp("int one() { return Pair{1}.a; }")),
              ElementsAre(testing::StartsWith("build.undeclared-name@")));
  const LintResult shared = withCpp("struct Pair { int a; };");
  EXPECT_TRUE(shared.compiles);
  EXPECT_EQ(shared.analysis, LintResult::Analysis::None);
}

TEST_F(Candidates, AMacroEndsWithItsSource) {
  const auto withCpp = [&](const std::string &code) {
    return must(lint(withSources("#define TILE 64\n", code)));
  };
  EXPECT_THAT(errorsOf(withCpp("constexpr int TILE = 32; int one() { return TILE; }")), IsEmpty());
  EXPECT_THAT(errorsOf(withCpp("int one(int TILE);")), IsEmpty());
  EXPECT_THAT(errorsOf(withCpp("int one() { return TILE; }")),
              ElementsAre(testing::StartsWith("build.undeclared-name@")));
}

TEST_F(Candidates, AColumnAndAFixFitThePythonFile) {
  const std::string text =
      edited({{"source = \"\"\"\n", "source = \"\"\""}, {"int n, int width", "int n, inte width"}});
  const Finding first = must(lint(text)).findings.front();
  EXPECT_EQ(first.pos, (SourcePos{5, 87}));

  const std::string wide = edited({{"int n = x.numel();", "int n = x.numel() / warpSize;"}});
  const Finding unresolved = must(lint(wide)).findings.front();
  ASSERT_TRUE(unresolved.fix);
  EXPECT_EQ(applyFixes(wide, {*unresolved.fix}).text, edited({{"warpSize", "32"}}, wide));
}

TEST_F(Candidates, OtherKindsAreRefusedByNameOrSaidToHaveNoCuda) {
  EXPECT_THAT(messageOf(lint("import triton\n@triton.jit\ndef k(): ...\nclass ModelNew: ...\n")),
              HasSubstr("c.py: it is a Triton candidate"));
  const LintResult plain = must(lint("class ModelNew(Model): ...\n"));
  EXPECT_EQ(plain.analysis, LintResult::Analysis::None);
  EXPECT_EQ(plain.findings.at(0).cause, Cause::LibraryFallback);
}

TEST_F(Candidates, ATraceGivesTheRealSourceAndArguments) {
  const std::string text =
      edited({{"if (i < n) ", ""}, {"=source", "=''.join(c for c in source)"}});
  EXPECT_THAT(messageOf(lint(text)), AllOf(HasSubstr("line 19"), HasSubstr("--trace")));
  const LintResult traced = must(lint(text, true));
  EXPECT_THAT(errorsOf(traced), Contains("memory.global-out-of-bounds@8"));
  EXPECT_EQ(traced.analysis, LintResult::Analysis::Complete);

  const Edits::value_type stray = {"out[i] = x[i]", "out[i - 1] = x[i]"};
  EXPECT_THAT(
      errorsOf(must(lint(edited({stray, {"return self.ops", "return x + self.bias  # "}}), true))),
      IsEmpty());

  const LintResult raises = must(lint(edited({{"x.cuda()", "x.view(3, 3)"}}), true));
  EXPECT_THAT(errorsOf(raises), ElementsAre("wrapper.python-exception@29"));
}

TEST_F(Candidates, ATraceOnShapesKnowsTheValuesOfSmallTensors) {
  folder.write("task.py", edited({{"randn(7, width)", "randn(1 << 20, width)"}}, kCandidateTask));
  // The kernel's length comes from a tensor, and the block's size from a float.
  const std::string text = edited(
      {{"int threads = 64);", "torch::Tensor length, int threads);"},
       {"int threads = 64) {", "torch::Tensor length, int threads) {"},
       {"int n, int width", "const long *n, int width"},
       {"i < n", "i < *n"},
       {"(), n, bias", "(), length.data_ptr<long>(), bias"},
       {"self.ops = ops", "self.ops = ops; self.register_buffer('scale', torch.tensor(0.5))"},
       {", 64)\n",
        ", torch.full((1,), x.numel(), device='cuda') + 0,\n"
        "            int(torch.bincount(torch.arange(5, device='cuda') % 2)[0] * 64 * "
        "self.scale))\n"}});
  const LintResult sound = must(lint(text, true));
  EXPECT_THAT(errorsOf(sound), IsEmpty());
  EXPECT_EQ(sound.analysis, LintResult::Analysis::Complete) << sound.reason;
  EXPECT_THAT(errorsOf(must(lint(edited({{") + 0,", ") + 1,"}}, text), true))),
              Contains("memory.global-out-of-bounds@8"));
  EXPECT_THAT(must(lint(edited({{"* self.scale", "* x.max()"}}, text), true)).reason,
              HasSubstr("looks at values that are not known"));
}

TEST_F(Candidates, ATraceCallsFunctionsOfPythonsCInterface) {
  const std::string text =
      edited({{"cpp_sources=declared, cuda_sources=source, functions=[\"shift\"]",
               "cpp_sources='', cuda_sources=source"},
              {"source = \"\"\"", "source = \"\"\"#include <torch/extension.h>"},
              {"}\n\"\"\"", R"(}
PyObject *pair(PyObject *, PyObject *const *args, Py_ssize_t count) {
  HANDLE_TH_ERRORS
  TORCH_CHECK(count == 3);
  const auto out = shift(THPVariable_Unpack(args[0]), THPVariable_Unpack(args[1]), PyLong_AsLong(args[2]));
  PyObject *both = PyTuple_New(2);
  PyTuple_SET_ITEM(both, 0, PyLong_FromLong(count));
  PyTuple_SET_ITEM(both, 1, THPVariable_Wrap(out));
  return both;
  END_HANDLE_TH_ERRORS
}
PyObject *product(PyObject *, PyObject *args) {
  int left; long long right;
  if (!PyArg_ParseTuple(args, "iL:product", &left, &right)) return nullptr;
  return PyLong_FromLong(left * right);
}
PyObject *check(PyObject *, PyObject *x) {
  if (!THPVariable_Check(x)) { PyErr_SetString(PyExc_TypeError, "no tensor"); return nullptr; }
  Py_RETURN_NONE;
}
PyMethodDef methods[] = {{"pair", (PyCFunction)(void *)pair, METH_FASTCALL}, {"check", check, METH_O}, {}};
PyMethodDef alone = {"product", product, METH_VARARGS};
PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {
  PyModule_AddFunctions(m.ptr(), methods);
  m.attr("times") = py::reinterpret_steal<py::object>(PyCFunction_New(&alone, nullptr));
}
""")"},
              {"self.ops.shift(x.cuda(), self.bias.to(x.device), 64)",
               "ops.check(x) or ops.pair(x, self.bias, ops.times(8, 8))[1]"}});
  const auto traced = [&](const Edits &edits) { return must(lint(edited(edits, text), true)); };
  const LintResult sound = traced({});
  EXPECT_THAT(errorsOf(sound), IsEmpty());
  EXPECT_EQ(sound.analysis, LintResult::Analysis::Complete) << sound.reason;
  EXPECT_THAT(errorsOf(traced({{"(8, 8)", "(8, 256)"}})), Contains(testing::EndsWith("@14")));
  EXPECT_THAT(traced({{"(8, 8)", "(8)"}}).findings.at(0).message, HasSubstr("takes 2 arguments"));
  EXPECT_THAT(traced({{"check(x)", "check(1)"}}).findings.at(0).message, HasSubstr("no tensor"));
  EXPECT_THAT(must(lint(text)).reason, HasSubstr("Python's C interface"));
}

TEST_F(Candidates, AProgramThatTheMachineLacksIsNoFaultOfTheCandidate) {
  const LintResult traced =
      must(lint(edited({{"import torch\n",
                         "import torch, subprocess; subprocess.run(['no-such-installer'])\n"}}),
                true));
  EXPECT_THAT(errorsOf(traced), IsEmpty());
  EXPECT_THAT(traced.reason, HasSubstr("no-such-installer"));
}

const std::string kBackwardTask = R"(import torch

class AutogradFunction(torch.autograd.Function):
    backward_fn = None

    @staticmethod
    def forward(ctx, x, factor):
        ctx.save_for_backward(x)
        return x * x * factor

    @staticmethod
    def backward(ctx, grad):
        return AutogradFunction.backward_fn(grad, *ctx.saved_tensors), None

def forward_fn(x, factor):
    return x * x * factor

class Model(torch.nn.Module):
    def __init__(self, factor=1):
        super().__init__()
        self.factor = factor

    def forward(self, x, fn=forward_fn):
        return fn(x, self.factor)

def get_inputs(size=1000):
    return [torch.randn(size, requires_grad=True)]
)";

const std::string kBackwardKernel = R"(#include <torch/extension.h>
__global__ void slope(const float *grad, const float *x, float *out) {
  out[threadIdx.x] = 6 * x[threadIdx.x] * grad[threadIdx.x];
}
torch::Tensor backward(torch::Tensor grad, torch::Tensor x) {
  auto out = torch::empty_like(x);
  slope<<<1, 96>>>(grad.data_ptr<float>(), x.data_ptr<float>(), out.data_ptr<float>());
  return out;
}
PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("backward", &backward); }
)";

Path writeBackwardTask(const TestFolder &folder) {
  folder.write("square/config_backward.json", R"({"single_input_configs": [{"size": 96}],
                                                  "single_init_configs": [{"factor": 3}]})");
  return folder.write("square/func_backward.py", kBackwardTask);
}

TEST_F(Candidates, ABackwardKernelIsLintedOnItsTasksSettings) {
  const auto check = [&](const Edits &edits) {
    return must(must(Linter::create())
                    ->lint({.path = folder.write("k.cu", edited(edits, kBackwardKernel)),
                            .taskPath = writeBackwardTask(folder)}));
  };
  EXPECT_THAT(errorsOf(check({})), IsEmpty());
  EXPECT_THAT(errorsOf(check({{"1, 96", "1, 128"}})), Contains("memory.global-out-of-bounds@3"));
  EXPECT_EQ(check({{"\"backward\"", "\"forward\""}}).findings.front().message,
            "the module binds forward, but no backward");
}

TEST_F(Candidates, TriageRunsModelNewAndLabelsInASideFile) {
  const std::string second =
      "twice = load_inline('twice', 'torch::Tensor one(torch::Tensor x) { return x; }',\n"
      "                    functions='one')\n";
  const std::pair<std::string, const char *> cases[] = {
      {kCandidate, "passes||0"},
      {edited({{"x.cuda()", "twice.one(x)"}}) + second, "passes||0"},
      {"", "python_error|wrapper.no-code|1"},
      {edited({{", 64)\n", ", 64).view(3, 3)\n"}}), "python_error|wrapper.python-exception|29"},
      {edited({{"(self, size):", "(self, size, more):"}}),
       "python_error|wrapper.constructor-signature|22"},
      {edited({{"self.bias = nn.Parameter(torch.randn", "self.b = nn.Parameter(torch.zeros"},
               {"self.bias", "self.b"}}),
       "wrong_values|wrapper.weight-initialization|24"},
      {edited({{"i % width", "i"}}), "wrong_values|memory.global-out-of-bounds|8"},
      {edited({{"  return out;", "  TORCH_CHECK(n < 0);\n  return out;"}}),
       "host_error|interface.rejects-valid-input|16"},
      {"import triton\nclass ModelNew: ...\n", "not_run||0"},
  };
  folder.write("KernelBench/level1/3_Shift.py", kCandidateTask);
  std::vector<std::string> expected;
  for (const auto &[text, label] : cases) {
    folder.write(
        "runs/a/level_1_problem_3_sample_" + std::to_string(expected.size()) + "_kernel.py", text);
    expected.emplace_back(label);
  }
  writeBackwardTask(folder);
  folder.write("square/right.cu", kBackwardKernel);
  folder.write("square/wrong.cu", edited({{"6 *", "3 *"}}, kBackwardKernel));
  expected.insert(expected.end(), {"passes||0", "wrong_values|logic.wrong-scale|3"});

  const Finished run =
      must(runCommand({.arguments = {kBinary, "triage", "--device", "cpu", folder.path()}}));
  std::vector<std::string> stored;
  for (const Case &kernel : must(discover({{folder.path()}})).cases) {
    const Label label = must(labelFromJson(Json::parse(must(readRecord(kernel)).label)));
    stored.push_back(std::string(outcomeName(label.outcome)) + "|" +
                     (label.rootCause ? idOf(*label.rootCause) : "") + "|" +
                     std::to_string(label.line));
  }
  EXPECT_EQ(stored, expected) << run.output << run.errors;
}

TEST_F(Candidates, APatchIsOneOfThePythonFile) {
  const Edits roundedDown = {{"(n + threads - 1) / threads", "n / threads"}};
  const Edits undeclared = {{"  return out;", "  C10_CUDA_KERNEL_LAUNCH_CHECK();\n  return out;"}};
  const std::string first =
      "one = load_inline('one', 'torch::Tensor same(torch::Tensor x) { return x; }', "
      "functions='same')\nops = ";
  const std::pair<std::string, const char *> cases[] = {
      {edited(roundedDown), "wrong_values proven, round the quotient up: passes"},
      {edited({{"ops = ", first}, {"x.cuda()", "one.same(x)"}}, edited(roundedDown)),
       "wrong_values proven, round the quotient up: passes"},
      {edited(undeclared), "compile_error proven, include <c10/cuda/CUDAException.h>: passes"},
      {edited({{", 64)\n", ", 64).view(3, 3)\n"}}, edited(undeclared)),
       "compile_error proven, include <c10/cuda/CUDAException.h>: python_error"},
      {edited({{"torch.randn(size)", "torch.rand(size)"}}),
       "wrong_values proven, initialise the weights as the reference does: passes"},
      // The weights and the kernel are both wrong, and one patch mends both.
      {edited({{"torch.randn(size)", "torch.rand(size)"}}, edited(roundedDown)),
       "wrong_values witnessed, round the quotient up, and initialise the weights as the reference "
       "does: passes"}};
  std::vector<TriageCase> candidates;
  for (const auto &[text, expected] : cases)
    candidates.push_back({{.path = folder.write(std::to_string(candidates.size()) + ".py", text),
                           .taskPath = task,
                           .isCandidate = true}});
  const Machine machine = must(findMachine({.device = Device::Cpu, .budget = {.seconds = 6000}}));
  Triaged seen = triageOn(machine, candidates);
  for (const auto &[place, one] : llvm::enumerate(cases)) {
    const Label &label = seen.labels[std::to_string(place)];
    std::string verdict =
        std::string(outcomeName(label.outcome)) + " " + std::string(evidenceName(label.evidence));
    if (label.patch)
      verdict +=
          ", " + label.patch->message + ": " + std::string(outcomeName(label.patch->outcome));
    EXPECT_EQ(verdict, one.second) << dumpJson(labelToJson(label));
  }
  const std::string diff = seen.labels["0"].patch.value_or(Patch()).diff;
  EXPECT_THAT(diff, testing::StartsWith("--- kernel.py"));
  EXPECT_EQ(reporting::patched(cases[0].first, diff), edited({}));
}

TEST_F(Candidates, ATraceThatWasToFindTheExtensionSaysWhyItFailed) {
  const std::string computed = edited({{"\"ops\"", "__import__('os').getenv('NONE', 'ops')"}});
  EXPECT_THAT(messageOf(lint(computed)), HasSubstr("--trace and triage run it"));
  EXPECT_TRUE(must(lint(computed, true)).compiles);
  folder.write("task.py", kCandidateTask + "raise ValueError('no such task')\n");
  EXPECT_THAT(messageOf(lint(computed, true)), HasSubstr("no such task"));
}

TEST_F(Candidates, OneThatTimesItselfOrLoadsForTooLongIsNotRunOnTheCpu) {
  const auto labelOf = [&](const std::string &statement, double seconds) {
    const Case kernel = caseOf(edited({{"self.ops = ops", "self.ops = ops; " + statement}}));
    const Machine machine = must(findMachine({.device = Device::Cpu, .timeoutSeconds = seconds}));
    return triageOn(machine, {{kernel}}).labels.at("c");
  };
  EXPECT_EQ(labelOf("torch.cuda.Event().record()", 0).outcome, Outcome::Passes);
  EXPECT_THAT(labelOf("torch.cuda.Event(True)", 0).reason, HasSubstr("times its own kernels"));
  // Only the run waits, and not lint's trace.
  const char *sleeps = "'emulated' in __import__('sys').argv and __import__('time').sleep(1e6)";
  EXPECT_THAT(labelOf(sleeps, 0.2).reason, HasSubstr("takes too long on the CPU"));
}

TEST_F(Candidates, RefusingInputsThatWereMadeSmallerIsNoFailure) {
  folder.write("task.py", edited({{"randn(7,", "randn(1 << 20,"}}, kCandidateTask));
  const auto checking = [](const std::string &rows) {
    return edited({{"  int n =", "  TORCH_CHECK(x.size(0) == " + rows + ");\n  int n ="}});
  };
  const auto asserting = [](const std::string &test) {
    return edited({{"assert x.is_cuda", "assert " + test}});
  };
  const std::pair<std::string, Outcome> cases[] = {
      {checking("1 << 20"), Outcome::NotRun},
      {checking("5"), Outcome::HostError},
      {asserting("len(x) == 1 << 20"), Outcome::NotRun},
      {asserting("len(x) == 5"), Outcome::PythonError},
      {asserting("(len(x) == 1 << 20 or x.nonesuch)"), Outcome::PythonError}};
  std::vector<TriageCase> candidates;
  for (const auto &[text, expected] : cases)
    candidates.push_back({{.path = folder.write(std::to_string(candidates.size()) + ".py", text),
                           .taskPath = task,
                           .isCandidate = true}});
  Triaged seen = triageOn(must(findMachine({.device = Device::Cpu})), candidates);
  for (const auto &[place, one] : llvm::enumerate(cases)) {
    const Label &label = seen.labels.at(std::to_string(place));
    EXPECT_EQ(outcomeName(label.outcome), outcomeName(one.second)) << label.summary;
    if (one.second == Outcome::NotRun) EXPECT_THAT(label.reason, HasSubstr("were reduced to"));
  }
}

TEST_F(Candidates, TheCpuRunnerMakesBothModelsSmallerAlike) {
  const std::string model = R"(import torch
class Model(torch.nn.Linear):
    def __init__(self, size): super().__init__(size, size)
def get_init_inputs(): return [1 << 16]
def get_inputs(): return [torch.rand(3, 1 << 16)]
)";
  folder.write("task.py", model);
  const Path candidate = folder.write("c.py", edited({{"class Model", "class ModelNew"}}, model));
  const Finished run =
      must(runCommand({.arguments = {kBinary, "triage", "--device", "cpu", "--format", "jsonl",
                                     "--task", task, candidate}}));
  const Json label = Json::parse(run.output);
  EXPECT_EQ(label["outcome"], "passes_in_part");
  EXPECT_EQ(label["extent"], "the model was reduced from 65536 to 2048");
}

}  // namespace
}  // namespace cutriage
