// cuBLAS, graphs, and pinned and managed memory, on the CPU runner and under a trace.
#include "tests/corpus/candidates.h"
#include "tests/triage/harness.h"

namespace cutriage {
namespace {

using testing::HasSubstr;

/// Its graph is captured on zeros, so only a replay gives the right values.
std::string graphedCandidate() {
  return edited(
      {{"threads, threads>>>", "threads, threads, 0, c10::cuda::getCurrentCUDAStream()>>>"},
       {"__global__", "#include <c10/cuda/CUDAStream.h>\n__global__"},
       {"        return self.ops.shift(x.cuda(), self.bias.to(x.device), 64)\n", R"(
        kept, graph = torch.zeros_like(x), torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            assert torch.cuda.is_current_stream_capturing()
            out = self.ops.shift(kept * 2, self.bias * 2, 64) / 2
        kept.copy_(x)
        graph.replay()
        return out.clone()
)"}});
}

/// Leaves the outcomes and causes to the runner alone.
struct LinterOfBuilds : Linter {
  llvm::Expected<LintResult> lint(const Case & /*kernel*/) override {
    return LintResult{.compiles = true};
  }
};

class Libraries : public Candidates {
 protected:
  TriageCase kernel(const std::string &name, const char *file, const Edits &edits = {}) const {
    const std::string text = must(readFile(Path(kSourceFolder) / "tests/emulator" / file));
    return {{.path = folder.write(name + ".cu", edited(edits, text)), .taskPath = identity}};
  }

  const Path identity = folder.write("identity.py", kIdentityTask);
  const Machine machine = must(findMachine({.device = Device::Cpu, .budget = {.runs = 0}}));
};

TEST_F(Libraries, RunOnTheCpu) {
  Triaged seen = triageOn(
      machine,
      {kernel("products", "products.cu"), kernel("runtime", "runtime.cu"),
       kernel("overrun", "products.cu", {{"W, K, X, K, &zero", "W, K, X, K + 1, &zero"}}),
       kernel("waits", "runtime.cu", {{"  out.copy_", "  cudaDeviceSynchronize(); out.copy_"}})},
      [] { return std::make_unique<LinterOfBuilds>(); });
  for (const char *name : {"products", "runtime"})
    EXPECT_EQ(outcomeName(seen.labels[name].outcome), "passes") << seen.labels[name].summary;
  EXPECT_THAT(seen.labels["waits"].summary, HasSubstr("error during capture"));
  ASSERT_THAT(seen.labels["overrun"].witnesses, testing::SizeIs(1));
  const RunWitness &overrun = seen.labels["overrun"].witnesses.front();
  EXPECT_THAT(overrun.message, HasSubstr("takes 60 bytes where its buffer has 48 left"));
  EXPECT_EQ(overrun.line, 23);
}

TEST_F(Libraries, LintFollowsTheRuntime) {
  const LintResult result = must(must(Linter::create())->lint(kernel("a", "runtime.cu").kernel));
  EXPECT_THAT(errorsOf(result), testing::IsEmpty());
  EXPECT_EQ(result.analysis, LintResult::Analysis::Complete) << result.reason;
}

TEST_F(Libraries, AGraphOfPyTorchWorksAtItsReplay) {
  const LintResult traced = must(lint(graphedCandidate(), true));
  EXPECT_THAT(errorsOf(traced), testing::IsEmpty());
  EXPECT_EQ(traced.analysis, LintResult::Analysis::Complete) << traced.reason;

  const auto candidate = [&](const char *name, const std::string &text) {
    return TriageCase{{.path = folder.write(name, text), .taskPath = task, .isCandidate = true}};
  };
  Triaged seen = triageOn(
      machine,
      {candidate("replays.py", graphedCandidate()),
       candidate("rebinds.py", edited({{"kept.copy_(x)", "kept = x"}}, graphedCandidate()))});
  EXPECT_EQ(outcomeName(seen.labels["replays"].outcome), "passes")
      << seen.labels["replays"].summary;
  EXPECT_EQ(outcomeName(seen.labels["rebinds"].outcome), "wrong_values");
}

TEST_F(Libraries, AFunctionThatAnExtensionReturnsRunsOnTheDevice) {
  const std::string text =
      edited({{"int threads = 64);", "int threads); py::object make();"},
              {"int threads = 64) {", "int threads) {"},
              {"}\n\"\"\"", "}\npy::object make() { return py::cpp_function(&shift); }\n\"\"\""},
              {"__global__", "#include <torch/extension.h>\n__global__"},
              {"[\"shift\"]", "[\"make\"]"},
              {"self.ops.shift(", "self.ops.make()("}});
  const std::string bound =
      edited({{"py::object make() { return py::cpp_function(&shift); }",
               "struct Plan {}; py::object make() { py::class_<Plan>(py::module_::import(\"os\"), "
               "\"Plan\"); return py::cast(Plan()); }"}},
             text);
  Triaged seen = triageOn(
      machine,
      {{caseOf(text)},
       {{.path = folder.write("bound.py", bound), .taskPath = task, .isCandidate = true}}});
  EXPECT_THAT(seen.labels["bound"].summary, HasSubstr("a class that its extension binds"));
  EXPECT_EQ(outcomeName(seen.labels["c"].outcome), "passes") << seen.labels["c"].summary;
}

TEST_F(Libraries, AnExtensionMayKeepATensorOrItsAddress) {
  const std::string keeps = edited(
      {{"int threads = 64);", "int threads = 64); void keep(torch::Tensor out, long address);"},
       {"__global__ void add(",
        "static float *kept; void keep(torch::Tensor out, long address) { kept = "
        "out.data_ptr<float>(); }\n__global__ void add("},
       {"out.data_ptr<float>(), n,", "kept, n,"},
       {"  return out;", "  return x;"},
       {"[\"shift\"]", "[\"shift\", \"keep\"]"},
       {"return self.ops.shift(x.cuda(), self.bias.to(x.device), 64)",
        "out = torch.empty_like(x); ops.keep(out, 0); ops.shift(x, self.bias, 64); return out"}});
  const auto candidate = [&](const char *name, const std::string &text) {
    return TriageCase{{.path = folder.write(name, text), .taskPath = task, .isCandidate = true}};
  };
  const std::string number = edited({{"out.data_ptr<float>(); }", "(float *)address - 100; }"},
                                     {"ops.keep(out, 0)", "ops.keep(x, out[1].data_ptr())"}},
                                    keeps);
  const LintResult traced = must(lint(edited({{"out[1]", "out[2]"}}, number), true));
  EXPECT_THAT(errorsOf(traced), testing::Contains("memory.global-out-of-bounds@9"));
  EXPECT_EQ(traced.analysis, LintResult::Analysis::Complete) << traced.reason;

  Triaged seen =
      triageOn(machine, {candidate("keeps.py", keeps), candidate("number.py", number),
                         candidate("gone.py", edited({{"out[1]", "out.clone()"}}, number))});
  for (const char *name : {"keeps", "number"}) {
    EXPECT_EQ(outcomeName(seen.labels[name].outcome), "passes") << seen.labels[name].summary;
    EXPECT_FALSE(seen.labels[name].rootCause) << seen.labels[name].summary;
  }
  EXPECT_EQ(outcomeName(seen.labels["gone"].outcome), "not_run");
  EXPECT_THAT(seen.labels["gone"].summary, HasSubstr("a tensor that is gone"));
}

}  // namespace
}  // namespace cutriage
