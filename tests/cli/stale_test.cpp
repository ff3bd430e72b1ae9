// When a stored label still holds, and what may replace it.
#include "corpus/info.h"
#include "label/label.h"
#include "tests/cli/harness.h"

namespace cutriage {
namespace {

using testing::HasSubstr;
using testing::Not;

class CliStale : public Cli {
 protected:
  CliStale() {
    addKernel("set/k", R"(#include <torch/extension.h>
#include "detail/factor.h"
__global__ void scale(const float *x, float *y) { y[threadIdx.x] = x[threadIdx.x] * FACTOR; }
torch::Tensor forward(torch::Tensor x) {
  auto y = torch::empty_like(x);
  scale<<<1, 32>>>(x.data_ptr<float>(), y.data_ptr<float>());
  return y;
}
PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("forward", &forward); }
)");
    folder_.write("set/detail/factor.h", "#include \"value.h\"\n");
    folder_.write("set/detail/value.h", "#define FACTOR 2\n");
    folder_.write("tasks/helper.py", "FACTOR = 2\n");
    folder_.write("tasks/task.py", R"(import torch, helper
def module_fn(x): return x * helper.FACTOR
class Model(torch.nn.Module):
    def forward(self, x, fn=module_fn): return fn(x)
def get_inputs(): return [torch.randn(32)]
)");
  }

  Finished triage(const std::string &flags = "--task tasks/task.py") const {
    return run("cutriage triage set --device cpu --experiments 0 " + flags);
  }
  std::string report() const { return run("cutriage report set --task tasks/task.py").output; }
  std::string stored() const { return folder_.read("set/k_info.json"); }
};

TEST_F(CliStale, ALabelHoldsOnlyForItsHeadersAndItsTasksImports) {
  EXPECT_THAT(triage().output, HasSubstr("passes"));
  EXPECT_THAT(triage().errors, HasSubstr("1 already current"));
  EXPECT_THAT(triage("--task tasks/task.py --force").errors, HasSubstr("1 stored"));
  EXPECT_THAT(report(), Not(HasSubstr("changed since")));

  folder_.write("set/detail/value.h", "#define FACTOR 3\n");
  EXPECT_THAT(report(), HasSubstr("1 changed since labelled"));
  EXPECT_THAT(run("cutriage export set").errors, HasSubstr("no kernel has a current label"));
  EXPECT_THAT(triage().output, HasSubstr("wrong_values"));

  folder_.write("tasks/helper.py", "FACTOR = 3\n");
  EXPECT_THAT(report(), HasSubstr("1 changed since labelled"));
  EXPECT_EQ(run("cutriage lint set --task tasks/task.py").exitCode, 0);
  EXPECT_THAT(triage().output, HasSubstr("passes"));
}

TEST_F(CliStale, ARunThatSaysLessReplacesNoVerdict) {
  triage("--task tasks/task.py --tolerance 1e-4");
  const std::string before = stored();
  ASSERT_THAT(before, HasSubstr("passes"));
  folder_.write("broken.py", "import no_such_module\n");
  for (const char *flags : {"", "--task broken.py"}) {
    triage(flags);
    EXPECT_EQ(stored(), before) << flags;
  }
  EXPECT_THAT(triage("--task broken.py --force").errors, HasSubstr("its stored label is kept"));
  EXPECT_EQ(stored(), before);
}

TEST_F(CliStale, AHeaderOnTheIncludePathCounts) {
  run("mkdir include && mv set/detail include");
  EXPECT_THAT(triage("--task tasks/task.py -I include").output, HasSubstr("passes"));
  // A macro that PyTorch's headers mention would have them parsed anew.
  folder_.write("include/detail/value.h", "#define FACTOR OWN_FACTOR\n");
  EXPECT_THAT(triage("--task tasks/task.py -I include -DOWN_FACTOR=2").errors,
              HasSubstr("1 stored"));
  folder_.write("include/detail/value.h", "#define FACTOR 5\n");
  EXPECT_THAT(triage("--task tasks/task.py -I include -DOWN_FACTOR=2").output,
              HasSubstr("wrong_values"));
}

/// Version 0.1.0 wrote these files, at commit b86c2b0.
class CliReleased : public Cli {
 protected:
  CliReleased() {
    std::filesystem::copy(Path(kSourceFolder) / "tests/fixtures/0.1.0", folder_.path(),
                          std::filesystem::copy_options::recursive);
  }
};

TEST_F(CliReleased, LabelsOpenWholeAndStillCount) {
  std::vector<Json> holders = jsonLines(folder_.read("rows.jsonl.triage.jsonl"));
  for (const char *name : {"kernels/passing_info.json", "kernels/racy_info.json"})
    holders.push_back({{"triage", Json::parse(must(readInfo(folder_ / name)).label)}});
  for (const Json &holder : holders) {
    const Json &old = holder.at("triage");
    const Json again = labelToJson(must(labelFromJson(old))).flatten(), all = old.flatten();
    for (const auto &[place, value] : all.items())
      EXPECT_EQ(again.value(place, Json()), value) << place;
  }
  const Finished exported = run("cutriage export kernels rows.jsonl --task task.py");
  EXPECT_EQ(jsonLines(exported.output).size(), holders.size()) << exported.errors;
}

TEST_F(CliReleased, TheConfigFileAndTheBaselineApply) {
  const Finished linted = run("cutriage lint project");
  EXPECT_EQ(linted.exitCode, 0) << linted.output << linted.errors;
  EXPECT_THAT(linted.output,
              testing::AllOf(HasSubstr("1 kernel: 0 errors"), HasSubstr("suppressed")));
}

}  // namespace
}  // namespace cutriage
