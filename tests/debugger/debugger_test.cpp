// The debugger on the kernels of mistakes.cu, through the CPU runner that serves beside a GPU.
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "lint/candidate/tracing.h"
#include "llvm/Support/FormatVariadic.h"
#include "support/process.h"
#include "tests/triage/harness.h"
#include "triage/diagnose/verdict.h"
#include "triage/emulation.h"

namespace cutriage {
namespace {

using testing::HasSubstr;

constexpr const char *kMistakeTask = R"(import torch
def module_fn(x, w, name):
    return {0}
class Model(torch.nn.Module):
    def forward(self, x, w, fn=module_fn): return fn(x, w, "{1}")
def get_inputs(): return [torch.randn(8, 64){3}, torch.randn({2})]
)";

struct PlantedMistake {
  const char *name, *reference, *cause, *words;
  const char *weight = "64", *cast = "";
};

constexpr const char *kRowSum = "x.sum(1, keepdim=True)";
const PlantedMistake kPlanted[] = {
    {"turned", "x @ w", "logic.wrong-index", "which has no part in that element", "64, 64"},
    {"staged", "x @ w", "logic.wrong-index", "stored for it but not read back", "64, 64"},
    {"misplaced", "x @ w", "logic.wrong-index", "the value of another element", "64, 64"},
    {"flipped", "x @ w[:, None]", "logic.wrong-index", "another one's partner"},
    {"half_a_row", kRowSum, "logic.partial-reduction", "32 of the 64 elements"},
    {"short_tree", kRowSum, "logic.partial-reduction", "32 of the 64 elements"},
    {"every_other", "x.sum().view(1)", "logic.partial-reduction", "256 of the 512 elements"},
    {"half_of_each", "x.sum()", "logic.partial-reduction", "256 of the 512 elements"},
    {"merged", "2 * x", "logic.merged-outputs", "threads that work on different outputs"},
    {"borrowed", "2 * x", "logic.wrong-index", "another lane's"},
    {"counted_again", kRowSum, "logic.wrong-scale", "adds those up"},
    {"one_warp_knows", "x - x.sum(1, keepdim=True)", "logic.missing-broadcast", "their own warp"},
    {"out_of_order", "(3 * x).tanh() + w", "logic.step-order", "add comes before tanh"},
    {"no_bias", "(3 * x).tanh() + w", "logic.missing-operation", "add is left out"},
    {"shut_out", "2 * x + w", "unknown", "no thread of its block gets past this condition"},
    {"no_rescale", "x.softmax(1) @ w[:, None]", "logic.missing-operation", "lack the factor"},
    {"too_large", "x + 100", "numeric.overflow", "becomes inf"},
    {"narrow", kRowSum, "numeric.narrow-accumulator", "16 bits"},
    {"packed", "2 * x", "logic.wrong-scale", "never has the result of mul", "64", ".half()"},
    {"half_the_depth", "(v := x.view(16, 32).float()) @ v.T", "logic.partial-reduction",
     "never reach it", "64", ".half()"},
    {"turned_tile", "2 * x", "logic.wrong-index", "stored for it but not read back", "64",
     ".half()"},
    {"host_divides", "x.mean()", "logic.wrong-scale", "div"},
    {"other_axis", "2 * x.cumsum(1)", "logic.mishandled-parameter", "calls cumsum with [0]"},
    {"early", "2 * (2 * x @ w)", "logic.wrong-index", "lacks input 0[", "64, 64"},
};

class Debugger : public testing::Test {
 protected:
  Label labelOf(const Trial &trial) {
    Label label;
    judgeRun(examine(trial, {.emulated = true, .emulate = measure_}, measure_), label);
    return label;
  }

  Path taskOf(const PlantedMistake &mistake) const {
    const std::string name = mistake.name;
    const std::string task =
        llvm::formatv(kMistakeTask, mistake.reference, name, mistake.weight, mistake.cast);
    return folder_.write(name + ".py", task);
  }

  Label labelOf(const PlantedMistake &mistake) {
    return labelOf({.task = taskOf(mistake), .extensions = {{}}});
  }

  unsigned lineOf(const std::string &name) const {
    return llvm::StringRef(source_).substr(0, source_.find("// " + name + "\n")).count('\n') + 1;
  }

  const TestFolder folder_;
  const std::string source_ = must(readFile(Path(kSourceFolder) / "tests/debugger/mistakes.cu"));
  Emulation emulation_{must(findMachine({.device = Device::Cpu})),
                       {{.path = folder_ / "k.cu", .taskPath = folder_ / "task.py"}}};
  const Measure own_ = emulation_.measureOf({{.path = folder_ / "k.cu", .source = source_}});
  const Measure measure_ = std::cref(own_);
};

TEST_F(Debugger, NamesTheLineAndTheMistake) {
  for (const PlantedMistake &mistake : kPlanted) {
    const Label label = labelOf(mistake);
    SCOPED_TRACE(mistake.name + (": " + label.summary) +
                 dumpJson(labelToJson(label)["experiments"]));
    EXPECT_EQ(idOf(label.rootCause.value_or(Cause::Unknown)), mistake.cause);
    EXPECT_EQ(label.line, lineOf(mistake.name));
    EXPECT_THAT(label.summary, HasSubstr(mistake.words));
  }

  const Label label = labelOf(kPlanted[0]);
  EXPECT_EQ(label.evidence, Evidence::Witnessed);
  EXPECT_EQ(label.pointers.step, "matmul (line 3 of the task)");
  EXPECT_EQ(label.pointers.element.value_or(WrongValue()).shape, (std::vector<int64_t>{8, 64}));
  EXPECT_EQ(label.pointers.related.at(0),
            RelatedLine(lineOf("turned") + 1, "input 1 is read here"));
}

TEST_F(Debugger, ServesLintOnItsOwnInterpreter) {
  const std::unique_ptr<Linter> linter = must(Linter::create());
  const Path kernel = folder_.write("k.cu", source_);
  for (const PlantedMistake &mistake : kPlanted) {
    // Lint has no values where one of PyTorch's operators has a part in them.
    if (llvm::is_contained({"half_of_each", "host_divides", "other_axis", "early"},
                           llvm::StringRef(mistake.name)))
      continue;
    SCOPED_TRACE(mistake.name);
    const LintResult result = must(linter->lint({.path = kernel, .taskPath = taskOf(mistake)}));
    const auto wrong = std::ranges::find(result.findings, "wrong-result", &Finding::rule);
    ASSERT_NE(wrong, result.findings.end());
    EXPECT_EQ(idOf(wrong->cause), mistake.cause);
    EXPECT_EQ(wrong->pos.line, lineOf(mistake.name));
    EXPECT_THAT(wrong->message, HasSubstr(mistake.words));
  }
}

TEST_F(Debugger, NamesALineOfACandidatesPython) {
  const Path task = folder_.write("task.py", R"(import torch
from torch import nn
class Model(nn.Sequential):
    def __init__(self): super().__init__(nn.Linear(16, 8), nn.GELU(), nn.LayerNorm(8))
def get_inputs(): return [torch.randn(24, 16)]
)");
  const auto labelWith = [&](const std::string &step) {
    const Json request = {{"source",
                           "class ModelNew(Model):\n    def forward(self, x):\n"
                           "        x = self[0](x)\n        x = " +
                               step + "\n        return self[2](x)\n"},
                          {"path", folder_ / "c.py"},
                          {"extensions", Json::array()},
                          {"gpu", devicePropertiesOf({})}};
    return labelOf(
        {.task = task, .candidate = dumpJson(request), .harness = {.forCandidate = true}});
  };
  const Label relu = labelWith("x.relu()");
  EXPECT_EQ(relu.line, 4U) << relu.summary;
  EXPECT_THAT(relu.summary, HasSubstr("relu stands for gelu"));
  EXPECT_EQ(labelWith("x * torch.sigmoid(1.702 * x)").rootCause, Cause::Approximation);
}

TEST(DebuggersReference, IsTakenApartWithoutChange) {
  const Path root = kSourceFolder;
  const auto run = must(runCommand(
      {.arguments = {must(findPyTorch()).python, "-B", root / "tests/debugger/parts_test.py"},
       .environment = {{"PYTHONPATH", root / "python"}}}));
  EXPECT_TRUE(run.succeeded()) << run.errors;
}

}  // namespace
}  // namespace cutriage
