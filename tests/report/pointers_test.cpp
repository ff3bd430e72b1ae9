// How a bug's line, step, element and related lines are told.
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "report/annotations.h"
#include "report/feedback.h"
#include "report/findings.h"
#include "support/process.h"
#include "support/toolchain.h"
#include "tests/helpers.h"

namespace cutriage {
namespace {

using testing::HasSubstr;

const std::string kFusedSource = "  v = x[i];\n  v += b[c];\n  s[t] = v;\n  y[i] = s[0];\n";

Finding tileRace() {
  return {.rule = "shared-race",
          .cause = Cause::MissingBarrier,
          .pos = {4, 10},
          .message = "a race",
          .related = {{3, "it is {written} here"}}};
}

Label withThreeBugs() {
  return {.outcome = Outcome::WrongValues,
          .rootCause = Cause::StepOrder,
          .evidence = Evidence::Witnessed,
          .summary = "it differs",
          .line = 2,
          .pointers = {"relu",
                       WrongValue{"the result", {3, 5}, {8, 8}, 0, 1.271349},
                       {{1, "it is read here"}, {99, "and here"}}},
          .findings = {tileRace()},
          .otherCauses = {{Cause::MissingBarrier,
                           Evidence::Witnessed,
                           4,
                           "lint: a race",
                           {.related = tileRace().related}},
                          {Cause::Rounding, Evidence::Suspected, 0, "a long sum", {"sum\a"}}}};
}

TEST(ReportPointers, TheTextShowsEveryBugAtItsLine) {
  EXPECT_EQ(labelText("k.cu", kFusedSource, withThreeBugs(), false),
            R"(k.cu:2: wrong_values, logic.step-order (witnessed)
    it differs
    2 |   v += b[c];
      |   ^
      = step: relu
      = element: [3, 5] of the result (shape [8, 8]) is 0, and should be 1.2713
      = note: it is read here
    1 |   v = x[i];
      = note: line 99: and here
    also on line 4: sync.missing-barrier (witnessed): lint: a race
    4 |   y[i] = s[0];
      |          ^
      = note: it is {written} here
    3 |   s[t] = v;
    also: numeric.rounding (suspected): a long sum
      = step: sum\x07
)");
}

TEST(ReportPointers, FeedbackTellsEachBugOnce) {
  Label label = withThreeBugs();
  EXPECT_EQ(labelFeedback(kFusedSource, label), R"(The kernel fails (wrong_values): it differs
  line 2: v += b[c];
  step: relu
  element: [3, 5] of the result (shape [8, 8]) is 0, and should be 1.2713
  note: it is read here
    line 1: v = x[i];
  note: line 99: and here
Also (numeric.rounding, suspected): a long sum
  step: sum\x07
error: a race [shared-race]
  line 4: y[i] = s[0];
  note: it is {written} here
    line 3: s[t] = v;
)");
  label.findings.insert(label.findings.begin(), 3, {.message = "another"});
  EXPECT_THAT(labelFeedback(kFusedSource, label),
              testing::AllOf(HasSubstr("Also (sync.missing-barrier"), HasSubstr("and 1 more")));
}

TEST(ReportPointers, TwoValuesNeverLookAlike) {
  const auto told = [](double got, double expected) {
    return elementText({.tensor = "it", .got = got, .expected = expected});
  };
  EXPECT_EQ(told(1.2345671, 1.2345689), "it is 1.234567, and should be 1.234569");
  EXPECT_EQ(told(12345678, -2e-9), "it is 12345678, and should be -2e-09");
  EXPECT_EQ(told(-NAN, -HUGE_VAL), "it is NaN, and should be -inf");
}

TEST(ReportPointers, LintShowsRelatedLinesInEveryFormat) {
  const LintedFile file{"k.cu", kFusedSource, {.compiles = true, .findings = {tileRace()}}};
  EXPECT_THAT(lintText(file.path, file.source, file.result, false),
              HasSubstr("      = note: it is {written} here\n    3 |   s[t] = v;\n"));
  EXPECT_THAT(lintFeedback(file.source, file.result), HasSubstr("here\n    line 3: s[t] = v;\n"));
  EXPECT_THAT(githubAnnotations(file), HasSubstr("a race%0Aline 3: it is {written} here\n"));
  const Json related =
      Json::parse(sarifLog({file})).at("/runs/0/results/0/relatedLocations/0"_json_pointer);
  EXPECT_EQ(related.at("/physicalLocation/region/startLine"_json_pointer), 3);
  EXPECT_EQ(related.at("message").at("text"), "it is {{written}} here");
}

TEST(ReportPointers, PythonJudgesAStoredLabelAsTheBinaryDoes) {
  Json labels = Json::array(), verdicts = Json::array();
  for (int outcome = 0; outcome <= static_cast<int>(Outcome::NotRun); ++outcome)
    for (int has = 0; has < 8; ++has) {
      Label label{.outcome = static_cast<Outcome>(outcome), .reason = "why"};
      if (has & 1) label.maxDiff = 0;
      if (has & 2) label.rootCause = Cause::Unknown;
      if (has & 4) label.findings = {tileRace()};
      labels.push_back(labelToJson(label));
      verdicts.push_back(Json::array({isOk(label), whyNoVerdict(label)}));
    }
  const Finished run = must(
      runCommand({.arguments = {must(findPyTorch()).python, "-Bc", R"(import cutriage, json, sys
labels = map(cutriage.Label.from_json, json.load(sys.stdin))
print(json.dumps([[label.ok, label.problem or ""] for label in labels])))"},
                  .environment = {{"PYTHONPATH", Path(kSourceFolder) / "python"}},
                  .input = dumpJson(labels)}));
  ASSERT_TRUE(run.succeeded()) << run.errors;
  EXPECT_EQ(Json::parse(run.output), verdicts);
}

TEST(Mismatches, AreSampledAndMapped) {
  const Path root = kSourceFolder;
  const Finished run = must(runCommand(
      {.arguments = {must(findPyTorch()).python, "-B", root / "tests/report/wrong_values_test.py"},
       .environment = {{"PYTHONPATH", root / "python"}}}));
  EXPECT_TRUE(run.succeeded()) << run.errors;
}

}  // namespace
}  // namespace cutriage
