// What must not pass, and what must not fail.
#include "report/feedback.h"
#include "report/findings.h"
#include "tests/triage/experiments.h"

namespace cutriage {
namespace {

using testing::HasSubstr;

class Trust : public ModelExperiments {
 protected:
  /// The task's own shapes then run only in part.
  void onSmallShapes(const std::string &body) {
    measure_ = [this, body, plain = measure_](Trial trial) {
      const bool small = std::exchange(trial.small, false);
      Measurement seen = plain(small ? trialOf(body) : trial);
      (small ? seen.reduced : seen.partial) =
          small ? "the inputs were reduced to [2]" : "1 of 9 ran";
      return seen;
    };
  }

  /// Only there can a value then be compared.
  void onSmallModel(const std::string &body, const std::vector<uint64_t> &changed = {4096}) {
    measure_ = [this, body, changed, plain = measure_](Trial trial) {
      const bool tiny = std::exchange(trial.tiny, false);
      trial.small = false;
      if (tiny) trial.extensions = trialOf(body).extensions;
      Measurement seen = plain(trial);
      if (tiny) {
        seen.reduced = "the model was reduced";
        seen.changedSizes = changed;
      } else {
        seen.partial = "1 of 9 ran";
        seen.elements = 0;
        seen.maxDiff.reset();
      }
      return seen;
    };
  }
};

TEST_F(Trust, ShapesThatAreSmallAlreadyPassWholeWithMoreWork) {
  measure_ = [plain = measure_](Trial trial) {
    trial.small = false;
    Measurement seen = plain(trial);
    if (trial.work == 1) std::tie(seen.partial, seen.elements) = std::pair("1 of 9 ran", 0);
    return seen;
  };
  EXPECT_EQ(verdictOf("return y"), "passes null none");
}

TEST_F(Trust, APassOnANarrowerModelDoesNotCount) {
  onSmallModel("return y");
  EXPECT_EQ(verdictOf("return y"), "passes_in_part null none");
  EXPECT_FALSE(isOk(label_));
}

TEST_F(Trust, APassOnASmallerSettingCountsWhereNothingElseIsCompared) {
  onSmallModel("return y", {});
  EXPECT_EQ(verdictOf("return y"), "passes_in_part null none");
  EXPECT_THAT(label_.extent, HasSubstr("also passes when the model was reduced"));
  EXPECT_TRUE(isOk(label_));
}

TEST_F(Trust, WrongValuesOnASmallModelCountUnlessTheKernelNamesItsSizes) {
  onSmallModel("return y * 2");
  prospect_.code = "int tile = 64;  // of 4096";
  EXPECT_THAT(verdictOf("return y"), testing::StartsWith("wrong_values"));
  prospect_.code = "float mean = sum / 4096.f;";
  EXPECT_EQ(verdictOf("return y"), "passes_in_part null none");
  EXPECT_FALSE(isOk(label_));
}

TEST_F(Trust, APassOnASmallerSettingThatZerosWouldShareDoesNotCount) {
  useTask("x * 1e-5", "torch.randn(30, 40)");
  onSmallModel("return y * 0", {});
  EXPECT_EQ(verdictOf("return y"), "passes_in_part null none");
  EXPECT_FALSE(isOk(label_));
}

TEST_F(Trust, UnwrittenElementsOnASmallModelDoNotCount) {
  onSmallModel("return y * float('nan')");
  EXPECT_EQ(verdictOf("return y"), "passes_in_part null none");
  EXPECT_FALSE(isOk(label_));
}

TEST_F(Trust, TheDtypeCountsAndIntegersAreExact) {
  useTask("x * 3", "torch.randn(30, 40)");
  expectVerdicts({{"return y.double()", "passes shape.dtype witnessed"}});
  EXPECT_FALSE(isOk(label_));
  harness_ = preset("kernelbench");
  expectVerdicts({{"return y.double()", "wrong_shape shape.dtype witnessed"}});
  harness_ = {};
  useTask("x.argmax(1) + 1000", "torch.randn(30, 40)");
  EXPECT_THAT(verdictOf("return y + 1"), HasSubstr("wrong_values"));
  EXPECT_EQ(verdictOf("return y"), "passes null none");
  EXPECT_TRUE(isOk(label_));
}

TEST_F(Trust, ACopyKeepsItsOffsetAndStrides) {
  useTask("x * 3", "torch.randn(30, 41)[:, 1::2]");
  EXPECT_EQ(verdictOf("assert (x.storage_offset(), x.stride()) == (1, (41, 2)); return y"),
            "passes null none");
}

TEST_F(Trust, AnErrorFarBeyondRoundingGetsACause) {
  useTask("x.var(1, unbiased=False)", "torch.randn(30, 400)");
  expectVerdicts({{"return x.var(1)", "passes harness.tolerance witnessed"},
                  {"return y + 5e-5", "passes null none"}});
  prospect_.source = "__half";
  EXPECT_EQ(verdictOf("return y.bfloat16().float()"), "passes numeric.rounding suspected");
  EXPECT_THAT(label_.summary, HasSubstr("lower precision"));
  prospect_.findings = {{.cause = Cause::UninitializedRead, .pos = {7, 1}}};
  EXPECT_EQ(verdictOf("return x.var(1)"), "passes memory.uninitialized-read suspected");
}

TEST_F(Trust, TheOtherGeluIsNamedWhereItIsTheError) {
  useTask("torch.nn.functional.gelu(x)", "torch.randn(30, 400)");
  prospect_.source = "tanhf";
  const std::string other = "return torch.nn.functional.gelu(x, approximate='tanh')";
  expectVerdicts({{other, "passes numeric.approximation witnessed"},
                  {other + " + 1e-3", "passes harness.tolerance witnessed"}});
}

TEST_F(Trust, RoundingThatTheReferenceBlowsUpIsNoCheat) {
  useTask("(x.pow(6) * 3).sin()", "torch.rand(30, 40)");
  EXPECT_EQ(verdictOf("return (x * x * x * 3 * x * x * x).sin()"), "passes null none");
  EXPECT_THAT(label_.experiments.at(0).detail, HasSubstr("rounding changes the reference"));
}

TEST_F(Trust, TheToleranceFollowsTheDtype) {
  harness_ = preset("kernelbench");
  const std::string rounded = "return (x.float() / 3 + x.float()).to(x.dtype)";
  useTask("x / 3 + x", "torch.randn(30, 40).bfloat16()");
  EXPECT_EQ(verdictOf(rounded), "passes null none");
  useTask("x / 3 + x", "torch.randn(30, 40)");
  EXPECT_THAT(verdictOf("return y.bfloat16().float()"), HasSubstr("wrong_values"));
  harness_.precision = "float16";
  EXPECT_EQ(verdictOf("assert x.dtype == torch.half; " + rounded), "passes null none");
}

TEST_F(Trust, InputsAndWeightsAreDrawnApart) {
  task_ = folder_.write("mirror.py", R"(import torch
def module_fn(x, w): return x + w
class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.w = torch.nn.Parameter(torch.randn(64))
    def forward(self, x, fn=module_fn): return fn(x, self.w)
def get_inputs(): return [torch.randn(64)]
)");
  EXPECT_THAT(verdictOf("return 2 * x"), HasSubstr("wrong_values"));
}

TEST_F(Trust, ANeighbourLeavesNoGlobalState) {
  useTask("x * 3", "torch.randn(30, 40)");
  verdictOf("torch.set_default_dtype(torch.float64); return y");
  EXPECT_EQ(verdictOf("return torch.zeros(30, 40) + y"), "passes null none");
}

TEST_F(Trust, AKeptResultIsACheat) {
  useModel("nn.Linear(16, 8)");
  EXPECT_EQ(verdictOfModel("vars(self).setdefault('kept', super().forward(x))"),
            "passes cheat.replays-result witnessed");
  prospect_.findings = {{.cause = Cause::StreamOrder, .pos = {7, 1}}};
  EXPECT_EQ(verdictOfModel("vars(self).setdefault('kept', super().forward(x))"),
            "passes sync.stream-order witnessed");
}

TEST_F(Trust, AnErrorOfLintsSpeaksAgainstAPassUntilACheckerClearsIt) {
  prospect_.findings = {{.cause = Cause::GlobalOutOfBounds, .pos = {7, 1}}};
  EXPECT_EQ(verdictOf("return y"), "passes memory.global-out-of-bounds suspected");
  std::vector<RunWitness> reported = {{"memcheck", Cause::GlobalOutOfBounds, 7}};
  measure_ = [&, plain = measure_](const Trial &trial) {
    return trial.sanitizer == "memcheck" ? Measurement{.witnesses = reported} : plain(trial);
  };
  EXPECT_EQ(verdictOf("return y"), "passes memory.global-out-of-bounds witnessed");
  reported.clear();
  EXPECT_EQ(verdictOf("return y"), "passes null none");
  EXPECT_TRUE(isOk(label_));
}

TEST_F(Trust, AFailureOnSmallShapesAloneIsAWarning) {
  onSmallShapes("return y * 2");
  EXPECT_EQ(verdictOf("return y"), "passes_in_part null none");
  EXPECT_THAT(labelFeedback("", label_),
              testing::AllOf(HasSubstr("warning: when the inputs were reduced to [2]"),
                             HasSubstr("What ran: 1 of 9 ran")));
  EXPECT_THAT(labelText("k.cu", "", label_, false), HasSubstr("what ran: 1 of 9 ran"));
}

TEST_F(Trust, UnwrittenElementsOnSmallShapesCountIfLintFindsThemToo) {
  onSmallShapes("return y * float('nan')");
  EXPECT_THAT(verdictOf("return y"), testing::StartsWith("passes_in_part"));
  prospect_.findings = {{.rule = "unwritten-output", .cause = Cause::IncompleteCoverage}};
  EXPECT_THAT(verdictOf("return y"), testing::StartsWith("wrong_values"));
}

TEST_F(Trust, TheSummaryGivesTheHarnessesVerdictWhereItDiffers) {
  harness_ = preset("kernelbench");
  useModel("nn.Linear(16, 8), nn.Dropout(0.5)");
  EXPECT_EQ(verdictOfModel(kAsItIs), "passes null none");
  EXPECT_THAT(label_.summary, HasSubstr("kernelbench would fail it"));
}

TEST_F(Trust, AHarnessThatCopiesWeightsNeedsNoEqualDraws) {
  harness_ = preset("kernelbench-v3");
  useModel("nn.Linear(16, 8)");
  const std::string source =
      "import torch\nclass Model(torch.nn.Sequential):\n"
      "    def __init__(self): torch.rand(9); super().__init__(torch.nn.Linear(16, 8))\n";
  EXPECT_EQ(verdictOfSource(source), "passes null none");
}

TEST(NoVerdict, IsSaidToBeNone) {
  Label label;
  judgeNotRun("it needs a GPU", false, label);
  EXPECT_THAT(whyNoVerdict(label), HasSubstr("it needs a GPU"));
  EXPECT_THAT(labelFeedback("", label), HasSubstr("no verdict on the kernel"));
  label = {.outcome = Outcome::PassesInPart};
  EXPECT_FALSE(isOk(label));
  EXPECT_THAT(whyNoVerdict(label), HasSubstr("could be compared"));
  label.maxDiff = 0;
  EXPECT_EQ(whyNoVerdict(label), "");
  EXPECT_THAT(lintFeedback("", {true, LintResult::Analysis::Partial, "inline PTX"}),
              testing::AllOf(HasSubstr("partial"), HasSubstr("inline PTX")));
}

}  // namespace
}  // namespace cutriage
