// A candidate's model against the reference's: the line of a difference, and the edit that mends
// it.
#include "llvm/ADT/StringExtras.h"
#include "rules/fix.h"
#include "tests/triage/experiments.h"

namespace cutriage {
namespace {

using testing::HasSubstr;
using Statements = std::vector<std::string>;

class SameModel : public ModelExperiments {
 protected:
  /// The statements begin on line 4, and `forward` follows them on one line.
  static std::string classOf(const std::string &name, const Statements &statements,
                             const std::string &forward) {
    return "class " + name + "(nn.Module):\n    def __init__(self, m, n):\n" +
           "        super().__init__()\n        " + llvm::join(statements, "\n        ") +
           "\n    def forward(self, x): return " + forward + "\n";
  }

  void useReference(const Statements &statements, const std::string &forward,
                    const std::string &inputs = "torch.randn(24, 16)", int outputs = 8) {
    task_ = folder_.write("task" + std::to_string(++files_) + ".py",
                          "import torch\nfrom torch import nn\nF = nn.functional\n" +
                              classOf("Model", statements, forward) +
                              "def get_init_inputs(): return [16, " + std::to_string(outputs) +
                              "]\ndef get_inputs(): return [" + inputs + "]\n");
  }

  /// The cause, its evidence and its line, and whether the edits make the candidate pass.
  std::string blameOf(const Statements &statements, const std::string &forward) {
    const std::string source = classOf("ModelNew", statements, forward);
    std::string blame = llvm::StringRef(verdictOfSource(source)).split(' ').second.str();
    blame += " " + std::to_string(label_.line);
    const Label label = label_;
    std::vector<Fix> fixes;
    fixes.reserve(mends_.size());
    for (const Mend &mend : mends_) fixes.push_back(mend.fix);
    patched_ = applyFixes(source, fixes).text;
    prospect_.budget.runs = 0;
    if (!fixes.empty())
      blame += verdictOfSource(patched_).starts_with("passes") ? " mended" : " not mended";
    prospect_.budget.runs = Budget().runs;
    label_ = label;
    return blame;
  }

  static constexpr const char *kLinear = "self.fc = nn.Linear(m, n)";
  static constexpr const char *kWeight = "self.w = nn.Parameter(torch.randn(n, m))";
  static constexpr const char *kBias = "self.b = nn.Parameter(torch.zeros(n))";
  static constexpr const char *kByHand = "F.linear(x, self.w, self.b)";
  std::string patched_;
};

TEST_F(SameModel, BlamesTheLineThatGivesAWeightOtherValues) {
  useReference({kLinear}, "self.fc(x)");
  EXPECT_EQ(blameOf({"self.k = 1", kWeight, kBias}, kByHand),
            "wrapper.weight-initialization proven 5 mended");
  EXPECT_THAT(label_.summary, HasSubstr("w is normal with mean 0 and deviation 1, where the "
                                        "reference's fc.weight is uniform between -0.25 and 0.25"));
  EXPECT_EQ(label_.pointers.step, "Linear (line 7 of the task)");
  EXPECT_EQ(label_.pointers.related, (std::vector<RelatedLine>{{6, "b differs too"}}));
  EXPECT_THAT(patched_, HasSubstr("fc = nn.Linear(m, n)\n        self.w = fc.weight\n"));

  EXPECT_EQ(blameOf({kLinear, "nn.init.xavier_uniform_(self.fc.weight)",
                     "if n: nn.init.zeros_(self.fc.bias)"},
                    "self.fc(x)"),
            "wrapper.weight-initialization proven 5 mended");
  EXPECT_EQ(patched_, classOf("ModelNew", {kLinear, "if n: pass"}, "self.fc(x)"));
  // The layer is built but not used, and the weight is flat or has its sides swapped.
  EXPECT_EQ(blameOf({kLinear, kWeight, kBias}, kByHand),
            "wrapper.weight-initialization proven 5 mended");
  useReference({kLinear}, "self.fc(x)", "torch.randn(24, 16)", 16);
  EXPECT_EQ(blameOf({"self.w = nn.Parameter(torch.randn(m, n))", kBias}, "x @ self.w + self.b"),
            "wrapper.weight-initialization proven 4 mended");
  useReference({"self.conv = nn.Conv1d(m, n, 3, bias=False)"}, "self.conv(x)",
               "torch.randn(2, 16, 9)");
  EXPECT_EQ(blameOf({"self.w = torch.randn(n, m * 3) / 9"}, "F.conv1d(x, self.w.view(-1, 16, 3))"),
            "wrapper.weight-initialization proven 4 mended");
}

TEST_F(SameModel, BlamesTheDrawThatPutsTheGeneratorOutOfStep) {
  const char *shift = "self.shift = nn.Parameter(torch.randn(n))";
  const char *forward = "self.fc(x).relu() + self.shift";
  useReference({kLinear, shift}, forward);
  const std::tuple<Statements, const char *, const char *> cases[] = {
      {{shift, kLinear}, "4", "shift is drawn here, where the reference draws fc.weight"},
      {{kLinear, "torch.rand(3)", shift}, "5", "draws numbers that are thrown away"},
      {{kLinear, shift, "self.fc.reset_parameters()"}, "6", "drawn a second time"},
      {{kLinear, "self.shift = nn.Parameter(torch.rand(n))", "nn.init.normal_(self.shift)"},
       "5",
       "thrown away"}};
  for (const auto &[statements, line, words] : cases) {
    EXPECT_EQ(blameOf(statements, forward),
              "wrapper.weight-initialization proven " + std::string(line) + " mended")
        << patched_;
    EXPECT_THAT(label_.summary, HasSubstr(words));
  }
  EXPECT_THAT(patched_, HasSubstr("torch.empty(n)"));
  EXPECT_EQ(blameOf({kLinear, "torch.manual_seed(1)", shift}, forward),
            "wrapper.weight-initialization proven 5 mended");
}

TEST_F(SameModel, LooksForASecondBugInTheBlocksThatTheCpuLeavesOut) {
  useReference({kLinear}, "self.fc(x)");
  prospect_.emulated = true;
  for (const bool hidesBug : {false, true}) {
    measure_ = [hidesBug](const Trial &trial) {
      Measurement seen = sharedWorker().measure(trial);
      const bool isWhole = trial.small || trial.work > 1;
      seen.partial = isWhole ? "" : "1 of 4 blocks ran";
      seen.reduced = trial.small ? "the inputs were reduced" : "";
      seen.mismatches += hidesBug && isWhole ? 1 : 0;
      return seen;
    };
    verdictOfSource(classOf("ModelNew", {kWeight, kBias}, kByHand));
    EXPECT_EQ(label_.experiments.front().outcome,
              hidesBug ? Outcome::WrongValues : Outcome::PassesInPart);
  }
}

TEST_F(SameModel, LeavesOutADifferenceThatIsMeant) {
  useReference({kLinear, "self.pool = nn.MaxPool1d(2)"}, "self.pool(self.fc(x) * 2)");
  EXPECT_EQ(blameOf({kLinear, "self.fc.weight.mul_(2); self.fc.bias.mul_(2)",
                     "self.pool = nn.MaxPool1d(3)"},
                    "F.max_pool1d(self.fc(x), 2) * 3"),
            "logic.wrong-scale suspected 0");
  EXPECT_THAT(label_.otherCauses, testing::IsEmpty());
}

TEST_F(SameModel, NamesAWeightThatTheCandidateLacks) {
  useReference({kLinear, "self.unused = nn.Parameter(torch.randn(5))"}, "self.fc(x)");
  EXPECT_EQ(blameOf({"self.k = 1", kWeight}, "x @ self.w.T"),
            "wrapper.missing-layer witnessed 5 not mended");
  EXPECT_THAT(label_.summary, HasSubstr("nothing for the reference's fc.bias; it passes"));
  useReference({"self.first = nn.Linear(m, m)", kLinear}, "self.fc(self.first(x))");
  EXPECT_THAT(blameOf({kLinear}, "self.fc(x)"), HasSubstr("wrapper.missing-layer suspected 4"));
  EXPECT_THAT(label_.otherCauses,
              testing::Contains(
                  testing::Field(&Explanation::message, HasSubstr("draws first.weight first"))));
}

TEST_F(SameModel, GivesALayerTheReferencesArguments) {
  const char *conv = "self.conv = nn.Conv1d(m, n, 3, padding=n // 8)";
  const char *pool = "self.pool = nn.MaxPool1d(2)", *slope = "self.slope = 0.1";
  const char *forward = "F.leaky_relu(self.pool(self.conv(x)), self.slope)";
  useReference({conv, pool, slope}, forward, "torch.randn(2, 16, 20)");
  EXPECT_EQ(blameOf({"self.conv = nn.Conv1d(m, n, 3)", pool, slope}, forward),
            "wrapper.different-layer proven 4 mended");
  EXPECT_EQ(label_.outcome, Outcome::WrongShape);
  EXPECT_EQ(patched_, classOf("ModelNew", {conv, pool, slope}, forward));
  EXPECT_EQ(blameOf({"self.conv = nn.Conv1d(m, n, 3, 1, 1, bias=False)", pool, slope}, forward),
            "wrapper.different-layer proven 4 mended");
  EXPECT_EQ(blameOf({conv, "self.pool = nn.AvgPool1d(2)", slope}, forward),
            "wrapper.different-layer proven 5 mended");
  EXPECT_EQ(blameOf({conv, pool, "self.slope = 0.2"}, forward),
            "wrapper.different-layer proven 6 mended");
  EXPECT_EQ(blameOf({"self.conv = nn.Conv1d(m, n, 3)", "self.pool = nn.MaxPool1d(2, 1)", slope},
                    std::string(forward) + " * 2"),
            "wrapper.different-layer witnessed 4 not mended");
}

TEST_F(SameModel, BlamesTheUseOfRunningStatistics) {
  const char *norm = "self.bn = nn.BatchNorm1d(m)";
  useReference({norm}, "self.bn(x)");
  EXPECT_EQ(blameOf({norm},
                    "F.batch_norm(x, self.bn.running_mean, self.bn.running_var,\n"
                    "training=False)"),
            "wrapper.training-mode witnessed 6 mended");
  EXPECT_EQ(blameOf({norm, "self.bn.eval()"}, "self.bn(x)"),
            "wrapper.training-mode witnessed 5 mended");
  EXPECT_EQ(blameOf({norm, "self.register_buffer('my_var', self.bn.running_var.clone())"},
                    "(\n(x - self.bn.running_mean) /\n(self.my_var + 1e-5).sqrt())"),
            "wrapper.training-mode witnessed 7 mended");
  EXPECT_EQ(label_.pointers.related.size(), 1U);
}

}  // namespace
}  // namespace cutriage
