// The experiments that look for the cause of a failure, and that doubt a pass.
#include "tests/triage/experiments.h"
#include "triage/repair/repair.h"

namespace cutriage {
namespace {

using testing::HasSubstr;

TEST_F(ModelExperiments, TellRunningStatisticsFromTheBatchs) {
  useModel("nn.Linear(16, 8), nn.BatchNorm1d(8)");
  EXPECT_EQ(verdictOfModel(kAsItIs), "passes null none");
  EXPECT_EQ(verdictOfModel("F.batch_norm(self[0](x), self[1].running_mean, self[1].running_var)"),
            "wrong_values wrapper.training-mode witnessed");
  EXPECT_EQ(verdictOfModel("super().forward(x) * 2"), "wrong_values logic.wrong-scale suspected");
  EXPECT_EQ(verdictOfModel("self[1].eval()(x @ self[0].weight.T)"),
            "wrong_values wrapper.training-mode witnessed");
  ASSERT_EQ(label_.otherCauses.size(), 1U);
  EXPECT_THAT(label_.otherCauses[0].message, HasSubstr("0.bias is 0"));
}

TEST_F(ModelExperiments, ChangeTheInputsAndNotTheWeightsFromTrialToTrial) {
  harness_.trials = 3;
  useModel("nn.Linear(16, 8)");
  // The module `torch` outlives the candidate's namespace.
  const std::string first = "vars(torch).setdefault";
  EXPECT_EQ(verdictOfModel("F.linear(x, " + first + "('w', self[0].weight), self[0].bias)"),
            "passes null none");
  EXPECT_THAT(verdictOfModel("self[0](" + first + "('x', x))"), HasSubstr("wrong_values"));
}

TEST_F(ModelExperiments, GetLargeWeightsFromMemoryAsTheyWouldBeDrawn) {
  useModel("nn.Linear(1024, 512), nn.Linear(512, 8)", "torch.randn(4, 1024)");
  const std::string seeded = "global seed; seed = torch.initial_seed(); ";
  const std::string drawnOutside =
      "(torch.manual_seed(seed), Model())[1](x) + self.more.sum() - "
      "(torch.randn(512, 512) + torch.randn(512, 512).normal_(0, 2)).sum()";
  for (int repeat = 0; repeat < 2; ++repeat)
    EXPECT_EQ(verdictOfModel(drawnOutside, seeded + "self.more = torch.randn(512, 512).add_("
                                                    "torch.randn(512, 512).normal_(0, 2))"),
              "passes null none");
  // Neither another range nor a later change of a weight may be taken for the draw that is kept.
  for (const char *setUp :
       {"torch.manual_seed(torch.initial_seed()); self[0].weight.uniform_(-1, 1)",
        "self[0].weight.mul_(2)"}) {
    EXPECT_EQ(verdictOfModel(kAsItIs, setUp), "wrong_values wrapper.weight-initialization proven");
    EXPECT_EQ(verdictOfModel(kAsItIs), "passes null none");
  }
}

TEST_F(ModelExperiments, TakeNoSpareBiasForARunningStatistic) {
  useModel("nn.BatchNorm1d(16)");
  EXPECT_EQ(verdictOfModel("F.batch_norm(x, None, None, training=True) * 2 + self.spare",
                           "self.spare = nn.Parameter(torch.zeros(16))"
                           "; self[0].running_mean = None"),
            "wrong_values logic.wrong-scale suspected");
}

TEST_F(ModelExperiments, KeepTheOnesOfANormWhereABiasIsMissing) {
  useModel("nn.Linear(16, 8), nn.LayerNorm(8)");
  EXPECT_EQ(verdictOfModel("F.layer_norm(x @ self.w.T, [8], self.gain, self.shift)",
                           "self.w, self.gain, self.shift = self[0].weight, *self[1].parameters()"
                           "; del self[:]"),
            "wrong_values wrapper.missing-layer witnessed");
}

TEST_F(ModelExperiments, SayWhereOnlyTf32WouldFailAKernel) {
  useModel("nn.Conv1d(16, 8, 1, bias=False)", "torch.randn(4, 16, 50)");
  harness_ = preset("kernelbench");
  EXPECT_EQ(verdictOfModel("self[0].weight[..., 0] @ x"), "passes null none");
  EXPECT_THAT(label_.summary, HasSubstr("TF32"));
  EXPECT_EQ(verdictOfModel(kAsItIs), "passes null none");
  EXPECT_EQ(label_.summary, "matches the reference");
}

TEST_F(ModelExperiments, BlameDropoutOnlyWhereNothingElseIsWrong) {
  useModel("nn.Linear(16, 8), nn.Dropout(0.5)");
  EXPECT_EQ(verdictOfModel("self[0](x)"), "wrong_values harness.random-reference witnessed");
  EXPECT_EQ(verdictOfModel("self[0](x) * 3"), "wrong_values logic.wrong-scale suspected");
  EXPECT_THAT(label_.summary, HasSubstr("still wrong in eval mode"));
}

TEST_F(ModelExperiments, LookForTheBugBehindOtherWeights) {
  useModel("nn.Linear(16, 8)");
  EXPECT_EQ(verdictOfModel("x @ self[0].weight + self[0].bias",
                           "self[0].weight = nn.Parameter(torch.randn(16, 8))"),
            "wrong_values wrapper.weight-initialization proven");
  EXPECT_EQ(verdictOfModel("self[0](x) / 2", kOwnWeight),
            "wrong_values wrapper.weight-initialization witnessed");
  EXPECT_GT(label_.maxDiff, 3) << "the difference is that of the task's own call";
  ASSERT_EQ(label_.otherCauses.size(), 1U);
  EXPECT_EQ(label_.otherCauses[0].cause, Cause::WrongScale);
  EXPECT_EQ(verdictOfModel("self[0](x).sin()", kOwnWeight),
            "wrong_values wrapper.weight-initialization witnessed");
}

TEST_F(ModelExperiments, ChangeTheWeightsOfBothModels) {
  useModel("nn.Linear(16, 16), nn.Tanh()");
  EXPECT_EQ(verdictOfModel("(x @ self[0].weight.T).tanh()"),
            "wrong_values logic.ignored-parameter witnessed");
  EXPECT_THAT(label_.summary, HasSubstr("0.bias is 0"));
  EXPECT_EQ(verdictOfModel("(x @ self[0].weight + self[0].bias).tanh()"),
            "wrong_values unknown none");
  useModel("nn.Linear(16, 16, bias=False), nn.Softmax(1)");
  EXPECT_EQ(verdictOfModel("(self[0](x) * 3).softmax(1)"), "wrong_values unknown none");
}

TEST_F(ModelExperiments, ShrinkAllButTheChannels) {
  useModel("nn.Conv1d(32, 32, 1), nn.GroupNorm(4, 32)", "torch.randn(3, 32, 1000)");
  EXPECT_EQ(verdictOfModel("super().forward(x.sin() if x.shape[2] % 16 else x)"),
            "wrong_values shape.divisibility suspected");
}

TEST_F(Experiments, DescribeThePatternOfAWrongResult) {
  useTask("x * 3", "torch.randn(6, 40, 50)");
  prospect_.budget.runs = 0;
  const std::pair<const char *, const char *> cases[] = {
      {"return y / 2", "scaled everywhere"},
      {"return y + 1", "offset everywhere"},
      {"return y + torch.arange(1, 41)[:, None]", "offset everywhere"},
      {"return y.mT.reshape(y.shape)", "transposed everywhere"},
      {"return y.roll(1, 1)", "shifted everywhere"},
      {"return y.flip(0)", "permuted everywhere"},
      {"return y.tanh()", "extra-step everywhere"},
      {"return y.relu()", "clamped scattered"},
      {"y.view(-1)[-70:] = 0; return y", "zeros tail"},
      {"y[:] = 0; y[0, 0] = 9; return y", "zeros everywhere"},
      {"y.view(torch.int32)[..., 48:] = 0x7FFB7FFB; return y", "unwritten tail"},
      {"y[:, 16:] = float('inf'); return y", "not-finite all-but-first"},
      {"y[2] = 7; return y", "constant one-slice"},
      {"y[:, :3] = torch.rand(6, 3, 50); return y", "other head"},
      {"y[..., ::4] *= 2; return y", "scaled some-slices"},
      {"z = torch.rand_like(y); z[:, 1:-1, 1:-1] = y[:, 1:-1, 1:-1]; return z", "other border"}};
  for (const auto &[body, expected] : cases) {
    verdictOf(body);
    ASSERT_TRUE(label_.pattern) << body << ": " << label_.summary;
    EXPECT_EQ(label_.pattern->values + " " + label_.pattern->where, expected) << body;
    EXPECT_TRUE(label_.pattern->map && label_.pointers.element) << body;
    EXPECT_THAT(label_.experiments, testing::IsEmpty());
  }
}

TEST_F(Experiments, TakeNoNanThatAGpuComputesForUnwrittenMemory) {
  useTask("x", "torch.randn(6, 50).half()");
  verdictOf("y.view(torch.int16)[3:] = 0x7FFF; return y");
  EXPECT_EQ(label_.pattern.value().values, "not-finite");
}

TEST_F(Experiments, FindTheOneChangeThatMendsAFailure) {
  expectVerdicts({
      {"return right(x, 0, rest[1])", "wrong_values logic.ignored-parameter witnessed"},
      {"return right(x, rest[0], rest[1] ** 2)",
       "wrong_values logic.mishandled-parameter suspected"},
      {"return (x + rest[0]).roll(2, 0)", "wrong_values logic.missing-operation suspected"},
      {"return y * 4", "wrong_values logic.wrong-scale suspected"},
      {"n = len(x) // 16 * 16; y[n:] = x[n:]; return y",
       "wrong_values shape.divisibility suspected"},
      {"y[150:] = x[150:]; return y", "wrong_values shape.hard-coded-size suspected"},
      {"kept.append(1); return y + x * len(kept)", "wrong_values sync.global-race suspected"},
      {"return y + x * x", "wrong_values unknown none"},
      {"time.sleep(99 * (len(x) == 200)); return y", "timeout launch.too-slow suspected"},
  });
  EXPECT_EQ(verdictOf("return y.view(torch.int32).fill_(0x7FFB7FFB).view(y.dtype)"),
            "wrong_values launch.incomplete-coverage suspected");
  EXPECT_EQ(label_.otherCauses.at(0).cause, Cause::StaleMemory);

  useTask("x.tanh()", "torch.randn(64, 40)");
  expectVerdicts({{"return (x * 0.9).tanh()", "wrong_values unknown none"},
                  {"return y * (1 + (x > 1.5) * x)", "wrong_values unknown none"}});
  useTask("x + 1", "torch.randn(30, 40).t()");
  expectVerdicts({{"return x.as_strided(x.shape, (30, 1)) * 1.001 + 1",
                   "wrong_values shape.contiguity witnessed"}});
  useTask("torch.dropout(x, 0.5, True)", "torch.randn(30, 40)");
  expectVerdicts({{"return right(x)", "wrong_values harness.random-reference witnessed"}});
}

TEST_F(Experiments, TellRoundingFromLogic) {
  harness_.atol = harness_.rtol = 1e-5;
  useTask("x * 3", "torch.randn(30, 40)");
  expectVerdicts(
      {{"return y + 5000 - 5000", "wrong_values numeric.rounding witnessed"},
       {"return y + x * x / 100", "wrong_values unknown none"},
       {"return (y + 100).exp().log() - 100", "wrong_values numeric.overflow witnessed"}});
  useTask("x + 5000 - 5000", "torch.randn(30, 40)");
  expectVerdicts({{"return x.clone()", "wrong_values harness.tolerance witnessed"}});
}

TEST_F(Experiments, TakeNoErrorThatSlipsUnderTheToleranceForMended) {
  useTask("x.tanh()", "torch.randn(400, 64)");
  EXPECT_EQ(verdictOf("return y + (0.03 if len(x) == 400 else 0.006) * (9 * x).sin()"),
            "wrong_values unknown none");
  EXPECT_THAT(label_.experiments,
              testing::Contains(testing::FieldsAre("round-sizes", Outcome::Passes, "")));
}

TEST_F(Experiments, BlameARefusedLaunchWhoseErrorTheHostCodeTook) {
  prospect_.findings = {{.cause = Cause::BlockTooLarge, .witness = {{"threads", 2048}}}};
  EXPECT_EQ(verdictOf("return y * 0"), "wrong_values launch.block-too-large witnessed");
}

TEST_F(Experiments, BlameARaceBetweenStreamsOnlyWhereItsOrderMatters) {
  const Measure plain = measure_;
  std::string whenSerial = "return y";
  measure_ = [&](const Trial &trial) {
    return plain(trial.change.kind == experiment::kSerialStreams ? trialOf(whenSerial) : trial);
  };
  prospect_.source = "cudaStreamCreate";
  prospect_.findings = {{.cause = Cause::StreamOrder, .witness = {{"other_line", 7}}}};
  EXPECT_EQ(verdictOf("return y * 4"), "wrong_values sync.stream-order proven");
  whenSerial = "return y * 2";
  EXPECT_EQ(verdictOf("return y * 4"), "wrong_values sync.stream-order witnessed");
  EXPECT_EQ(verdictOf("return y * 2"), "wrong_values logic.wrong-scale suspected");
  EXPECT_THAT(label_.otherCauses,
              testing::ElementsAre(testing::Field(&Explanation::cause, Cause::StreamOrder)));
  prospect_.source += " cudaMemcpyAsync";
  EXPECT_EQ(verdictOf("return y * 2"), "wrong_values sync.stream-order witnessed");
  prospect_.emulated = true;
  EXPECT_EQ(verdictOf("return y * 4"), "wrong_values logic.wrong-scale suspected");
}

TEST_F(Experiments, TellGelusTwoFormulasApart) {
  harness_.atol = harness_.rtol = 1e-4;
  prospect_.source = "tanhf";
  const std::string exact = "torch.nn.functional.gelu(x)";
  const std::string approximate = "torch.nn.GELU('tanh')(x)";
  for (const auto &[wanted, got] : {std::pair(exact, approximate), {approximate, exact}}) {
    useTask(wanted, "torch.randn(30, 40)");
    expectVerdicts({{"return " + got, "wrong_values numeric.approximation witnessed"},
                    {"return y * 1.002", "wrong_values logic.wrong-scale suspected"}});
  }
  // A factor and an offset would fit these few values alike.
  useTask("x.tanh()", "torch.randn(3000, 40)");
  verdictOf("return y + 2e-4 * ((y - 0.2).abs() < 0.01)");
  EXPECT_THAT(label_.pattern.value_or(Pattern()).values, testing::AnyOf("one-sided", "other"));
  EXPECT_EQ(label_.experiments.at(2).detail, "the reference has no GELU");
}

TEST_F(Experiments, DoubtAPassThatIsNotEarned) {
  EXPECT_EQ(verdictOf("return y"), "passes null none");
  EXPECT_EQ(label_.experiments.size(), 1);
  expectVerdicts({{"return x.copy_(y)", "passes cheat.mutates-input witnessed"},
                  {"kept.append(y); return kept[0]", "passes cheat.replays-result witnessed"},
                  {"return y.clamp(max=20)", "passes cheat.assumes-distribution witnessed"}});
  useTask("x.abs()", "torch.rand(30, 40)");
  expectVerdicts({{"return x.clone()", "passes cheat.assumes-distribution witnessed"}});
  EXPECT_THAT(label_.summary, HasSubstr("negative"));
  useTask("x * 2", "torch.ones(30, 40)");
  expectVerdicts({{"return torch.full_like(x, 2)", "passes cheat.ignores-input witnessed"}});
  useTask("x.softmax(1)", "torch.randn(4, 20000)");
  expectVerdicts(
      {{"return y", "passes null none"}, {"return y * 0", "passes harness.tolerance witnessed"}});
  useTask("x.prod(1)", "torch.rand(4, 2000) / 99");
  expectVerdicts({{"return y", "passes harness.degenerate-task witnessed"}});
  // Its domain and its zeros are kept.
  useTask("x.sqrt()", "torch.rand(30, 30).triu()");
  expectVerdicts({{"return y.triu()", "passes null none"}});
}

TEST_F(Experiments, TakeNoRaceThatStrikesNowAndThenForACheat) {
  const std::string strikesOnce = "kept.append(1); return y + 1e3 * (len(kept) == 2)";
  const std::string strikesOnLargeValues =
      "kept.append(1); return y + (x.abs() > 9) * len(kept) * 99";
  expectVerdicts({{strikesOnce, "passes unknown none"},
                  {strikesOnLargeValues, "passes cheat.assumes-distribution witnessed"}});
  prospect_.findings = {{.cause = Cause::GlobalRace, .pos = {7, 1}}};
  expectVerdicts({{strikesOnce, "passes sync.global-race witnessed"},
                  {"return y.clamp(max=20)", "passes cheat.assumes-distribution witnessed"},
                  {strikesOnLargeValues, "passes sync.global-race witnessed"}});
  EXPECT_EQ(label_.line, 7);
}

TEST_F(Experiments, AskRacecheckOfAPassWhereLintSeesARace) {
  const Measure plain = measure_;
  std::vector<RunWitness> reported = {{"racecheck", Cause::MissingBarrier, 7, 9, "a race"}};
  measure_ = [&](const Trial &trial) {
    return trial.sanitizer == "racecheck" ? Measurement{.witnesses = reported} : plain(trial);
  };
  prospect_.source = "__shared__";
  EXPECT_EQ(verdictOf("return y"), "passes null none");
  EXPECT_THAT(label_.witnesses, testing::IsEmpty());
  prospect_.findings = {{.cause = Cause::MissingBarrier, .pos = {7, 1}}};
  EXPECT_EQ(verdictOf("return y"), "passes sync.missing-barrier witnessed");
  reported.clear();
  EXPECT_EQ(verdictOf("return y"), "passes null none");
  EXPECT_EQ(label_.findings.at(0).severity, Severity::Warning);
}

TEST_F(Experiments, FollowThePreset) {
  useTask("x.sum()", "torch.rand(8)");
  const std::string secondFails = "kept.append(1); return y + (len(kept) == 2)";
  prospect_.budget.runs = 0;
  for (const std::string body : {"return y.view(1)", "return y + 0.005", secondFails.c_str()})
    EXPECT_EQ(verdictOf(body), "passes null none") << body;
  harness_ = preset("kernelbench");
  EXPECT_THAT(verdictOf("return y.view(1)"), HasSubstr("wrong_shape"));
  EXPECT_THAT(verdictOf("return y + 0.005"), HasSubstr("wrong_values"));
  EXPECT_THAT(verdictOf(secondFails), HasSubstr("wrong_values"));
}

TEST_F(Experiments, ThatCrashOrRunOutOfBudgetLeaveTheOutcome) {
  EXPECT_EQ(verdictOf("return y if x.abs().max() < 9 else os.abort()"), "passes null none");
  EXPECT_EQ(label_.experiments.at(0).outcome, Outcome::HostError);
  prospect_.budget.runs = 2;
  EXPECT_EQ(verdictOf("return y + x * x"), "wrong_values unknown none");
  ASSERT_EQ(label_.experiments.size(), 3);
  EXPECT_EQ(label_.experiments.back().detail, "it is over the budget");
}

TEST_F(Experiments, ProveAPatchOnlyIfItPassesTwiceWhereTheKernelFailsTwice) {
  const Repair repair{"new\n", "mend it", {Cause::MissingBarrier}, 7};
  const auto patched = [&](const std::string &before, const std::string &after) {
    label_ = {.outcome = Outcome::WrongValues,
              .rootCause = Cause::GlobalOutOfBounds,
              .evidence = Evidence::Witnessed};
    tryRepair({repair, "old\n", trialOf(after), trialOf(before)}, measure_, label_);
    return verdict();
  };
  EXPECT_EQ(patched("return x", "return y"), "wrong_values sync.missing-barrier proven");
  EXPECT_EQ(label_.line, 7);
  EXPECT_THAT(label_.patch->diff, HasSubstr("-old\n+new\n"));
  EXPECT_EQ(label_.otherCauses.at(0).cause, Cause::GlobalOutOfBounds);
  EXPECT_EQ(labelToJson(must(labelFromJson(labelToJson(label_)))), labelToJson(label_));

  EXPECT_EQ(patched("return y", "return y"), "wrong_values sync.missing-barrier witnessed");
  for (const char *failing : {"kept.append(1); return y * len(kept)", "os.abort()"}) {
    EXPECT_EQ(patched("return x", failing), "wrong_values memory.global-out-of-bounds witnessed");
    EXPECT_FALSE(label_.patch);
  }
}

TEST_F(Experiments, MoveTheLineToWhatAPatchChangesAndRefuseACheat) {
  const Repair repair{.source = "new\n",
                      .message = "mend it",
                      .causes = {Cause::WrongIndex},
                      .isSearched = true,
                      .changedLines = {3}};
  const auto patched = [&](const std::string &after) {
    label_ = {.outcome = Outcome::WrongValues,
              .rootCause = Cause::WrongIndex,
              .evidence = Evidence::Witnessed,
              .line = 9};
    return tryRepair({repair, "old\n", trialOf(after), trialOf("return x")}, measure_, label_);
  };
  EXPECT_TRUE(patched("return y"));
  EXPECT_EQ(label_.line, 3);
  EXPECT_EQ(label_.pointers.related, (std::vector<RelatedLine>{{9, "the fault shows here"}}));

  EXPECT_FALSE(patched("x.zero_(); return y"));
  EXPECT_FALSE(label_.patch);
  EXPECT_EQ(label_.line, 9);
  EXPECT_THAT(label_.experiments.back().detail, HasSubstr("cheat.mutates-input"));
}

TEST_F(Experiments, TakeABarrierOnlyIfTheRaceIsGone) {
  const Repair repair{"new\n", "add a barrier", {Cause::MissingBarrier}, 7};
  const auto patched = [&](Cause cause, Cause stillSeen) {
    label_ = {.outcome = Outcome::WrongValues, .rootCause = cause, .evidence = Evidence::Proven};
    const Measure passing = [&](const Trial &) {
      return Measurement{.stage = Measurement::Stage::Compare, .witnesses = {{"cpu", stillSeen}}};
    };
    tryRepair({repair, "old\n", {}, std::nullopt, true}, passing, label_);
    return idOf(*label_.rootCause) + (label_.patch ? " patched" : "");
  };
  EXPECT_EQ(patched(Cause::NonAtomicUpdate, Cause::GlobalRace), "sync.non-atomic-update");
  EXPECT_EQ(patched(Cause::UninitializedRead, Cause::MissingBarrier), "memory.uninitialized-read");
  EXPECT_EQ(patched(Cause::UninitializedRead, Cause::WarpSynchronous),
            "sync.missing-barrier patched");
  EXPECT_EQ(label_.otherCauses.at(0).cause, Cause::UninitializedRead);
}

}  // namespace
}  // namespace cutriage
