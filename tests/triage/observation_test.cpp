// The table of observations and its ranking, and that Python has the same ids.
#include <gmock/gmock.h>

#include <algorithm>
#include <regex>

#include "tests/triage/experiments.h"

namespace cutriage {
namespace {

/// The root cause with its evidence and line, and then the other causes.
std::string diagnosisOf(Outcome outcome, const Observations &all) {
  Label label{.outcome = outcome};
  diagnose(all, label);
  std::string text = label.rootCause ? idOf(*label.rootCause) : "null";
  text += " " + std::string(evidenceName(label.evidence)) + " " + std::to_string(label.line);
  for (const Explanation &other : label.otherCauses) text += ", " + idOf(other.cause);
  return text;
}

TEST(Diagnosis, DoesNotDependOnTheOrderOfItsEvidence) {
  const Observations all = {{Sign::Record, "", Cause::SharedOutOfBounds, 3},
                            {Sign::LintError, "", Cause::IncompleteCoverage, 5},
                            {Sign::Scribbled},
                            {Sign::Tail},
                            {Sign::OtherWeights}};
  std::vector<size_t> order = {0, 1, 2, 3, 4};
  do {
    Observations shuffled;
    for (const size_t place : order) shuffled.push_back(all[place]);
    ASSERT_EQ(diagnosisOf(Outcome::WrongValues, shuffled),
              "launch.incomplete-coverage witnessed 5, memory.shared-out-of-bounds, "
              "memory.global-out-of-bounds, wrapper.weight-initialization");
  } while (std::ranges::next_permutation(order).found);
}

TEST(Diagnosis, ListsAFaultThatDoesNotFitOrIsRuledOutAsASecondBug) {
  const Observation partial{Sign::LintError, "", Cause::PartialReduction, 4};
  EXPECT_EQ(diagnosisOf(Outcome::WrongValues, {partial}), "logic.partial-reduction witnessed 4");
  EXPECT_EQ(diagnosisOf(Outcome::Timeout, {partial, {Sign::Failure}}),
            "unknown none 0, logic.partial-reduction");
  EXPECT_EQ(diagnosisOf(Outcome::WrongValues, {partial, {Sign::Offset}}),
            "logic.missing-operation suspected 0, logic.partial-reduction");
}

TEST(Diagnosis, PrefersWhatAccountsForTheWrongValues) {
  const Observation stray{Sign::LintError, "", Cause::GlobalOutOfBounds, 4};
  const auto beside = [](Sign sign, const Observation &other) {
    return diagnosisOf(Outcome::WrongValues, {{sign, "", Cause::WrongIndex, 9}, other});
  };
  EXPECT_EQ(beside(Sign::Parts, stray),
            "logic.wrong-index witnessed 9, memory.global-out-of-bounds");
  EXPECT_EQ(beside(Sign::PartsBesideNan, stray),
            "memory.global-out-of-bounds witnessed 4, logic.wrong-index");
  EXPECT_EQ(beside(Sign::Parts, {Sign::Record, "", Cause::MissingBarrier, 5}),
            "sync.missing-barrier witnessed 5");
  EXPECT_EQ(beside(Sign::MayPart, {Sign::Float64Mends}), "numeric.rounding witnessed 9");
}

TEST(Diagnosis, BlamesGarbageForWhatALibraryRefuses) {
  const Observation threw{Sign::LibraryThrew, "", Cause::AtenMisuse};
  EXPECT_EQ(diagnosisOf(Outcome::HostError, {threw}), "interface.aten-misuse witnessed 0");
  EXPECT_EQ(
      diagnosisOf(Outcome::HostError, {threw, {Sign::Garbage, "", Cause::LocalOutOfBounds, 7}}),
      "memory.local-out-of-bounds witnessed 7");
}

TEST(Diagnosis, PutsTwoSourcesThatAgreeFirst) {
  EXPECT_EQ(diagnosisOf(Outcome::DeviceFault, {{Sign::LintError, "", Cause::SharedTooSmall, 2},
                                               {Sign::Record, "", Cause::MisalignedAccess, 8},
                                               {Sign::MisalignedAddress}}),
            "memory.misaligned-access witnessed 8, launch.shared-too-small");
}

TEST(Diagnosis, TakesLintsCauseOfACompileErrorOnlyWhereItKnowsMore) {
  const auto rootOf = [](Cause nvcc, Cause lint) {
    return diagnosisOf(Outcome::CompileError,
                       {{Sign::CompilerError, "", nvcc, 7}, {Sign::LintBuildError, "", lint, 7}});
  };
  EXPECT_EQ(rootOf(Cause::NoSuchApi, Cause::MissingInclude), "build.missing-include proven 7");
  EXPECT_EQ(rootOf(Cause::Unknown, Cause::Redefinition), "build.redefinition proven 7");
  EXPECT_EQ(rootOf(Cause::Syntax, Cause::MissingInclude), "build.syntax proven 7");
}

TEST(Diagnosis, DropsADoubtOnlyOnWhatWouldHaveShownIt) {
  const auto remains = [](Cause cause, const Observations &all) {
    return stands({Sign::Doubt, "", cause}, Outcome::Passes, all);
  };
  EXPECT_FALSE(remains(Cause::IncompleteCoverage, {{Sign::AllValuesRight}}));
  EXPECT_TRUE(remains(Cause::IncompleteCoverage, {{Sign::SomeValuesRight}}));
  EXPECT_FALSE(remains(Cause::AtenMisuse, {{Sign::SomeValuesRight}}));
  EXPECT_TRUE(remains(Cause::MissingBarrier, {{Sign::AllValuesRight}, {Sign::WatchedByMemcheck}}));
  EXPECT_FALSE(remains(Cause::MissingBarrier, {{Sign::WatchedOnCpu}}));
  EXPECT_TRUE(remains(Cause::StreamOrder, {{Sign::WatchedOnCpu}}));
}

/// What the first group of the pattern matches in a file of the source.
std::set<std::string> idsIn(const char *file, const char *pattern) {
  const std::string text = must(readFile(Path(kSourceFolder) / file));
  const std::regex regex(pattern);
  return {std::sregex_token_iterator(text.begin(), text.end(), regex, 1),
          std::sregex_token_iterator()};
}

TEST(Diagnosis, HasTheSameIdsInPython) {
  const char *member = "\n    [A-Z0-9_]+ = \\(?\\s*\"([^\"]+)\"";
  const std::set<std::string> causes = idsIn("python/cutriage/_trials/causes.py", member);
  EXPECT_THAT(causes, testing::Contains("shape.dtype"));
  for (const std::string &id : causes) EXPECT_NE(findCause(id), nullptr) << id;

  std::set<std::string> asked = idsIn("triage/run/experiments.h", "k\\w+\\(\"([^\"]+)\"");
  for (const Meaning &row : allMeanings())
    if (row.cure.occasion != Occasion::Never) asked.emplace(row.cure.experiment.id);
  using namespace experiment;
  for (const ExperimentKind unsent :
       {kMemcheck, kRacecheck, kInitcheck, kSynccheck, kMoreBlocks, kOwnDtypes, kScaledTolerance})
    asked.erase(std::string(unsent.id));
  EXPECT_EQ(asked, idsIn("python/cutriage/_trials/changes.py", member));
}

TEST_F(Experiments, ThatTheWorkerDoesNotKnowAreAnError) {
  Trial trial = trialOf("return y");
  trial.change = {ExperimentKind("colder-gpu")};
  const Measurement seen = measure_(trial);
  EXPECT_EQ(outcomeOf(seen), Outcome::NotRun);
  EXPECT_EQ(seen.error, "unknown experiment 'colder-gpu'");
}

}  // namespace
}  // namespace cutriage
