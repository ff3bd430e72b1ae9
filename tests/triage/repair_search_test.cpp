// The order and the budget of the search, with a scripted lint. A text is one letter a line.
#include <gmock/gmock.h>

#include "triage/repair/search.h"

namespace cutriage {
namespace {

using Use = Variation::Role;

Fix writing(unsigned line, const std::string &letter) {
  return {"write " + letter, {{{{line, 1}, {line, 2}}, letter}}};
}

class RepairSearches : public testing::Test, public Sifter {
 protected:
  std::vector<std::string> callsOf(const Path &) const override { return {"own"}; }
  std::optional<Sifting> sift(const Case &text, const std::string &) const override {
    sifted_.push_back(*text.source);
    return script_.contains(*text.source) ? script_.at(*text.source) : otherwise_;
  }
  std::vector<Variation> vary(const Case &, const std::vector<Lead> &) const override {
    return variations_;
  }

  std::vector<Repair> search(unsigned sifts = 32, const std::vector<Mend> &mends = {}) {
    Patient patient{{.taskPath = "task.py", .source = "a\nb\n"}, this};
    RepairSearch search(patient, label_, mends, sifts);
    std::vector<Repair> repairs;
    while (auto repair = search.next()) repairs.push_back(*repair);
    return repairs;
  }

  const Sifting kRight{.compiles = true, .compared = 8};
  const Sifting kWrong{.compiles = true, .compared = 8, .wrong = 8};
  Label label_{.outcome = Outcome::WrongValues, .rootCause = Cause::Unknown, .line = 2};
  std::map<std::string, Sifting> script_;
  Sifting otherwise_ = kWrong;
  std::vector<Variation> variations_;
  mutable std::vector<std::string> sifted_;
};

TEST_F(RepairSearches, TryTheLikeliestFirstAndStopAtTheBudget) {
  variations_ = {{Use::Index, writing(1, "p"), 4},
                 {Use::Index, writing(1, "q"), 0, 3},
                 {Use::SharedSize, writing(1, "r")},
                 {Use::Index, writing(1, "s"), 1}};
  script_["p\nb\n"] = script_["r\nb\n"] = kRight;
  const std::vector<Repair> repairs = search();
  EXPECT_THAT(sifted_, testing::ElementsAre("a\nb\n", "s\nb\n", "q\nb\n", "p\nb\n"));
  ASSERT_EQ(repairs.size(), 1);
  EXPECT_EQ(repairs[0].source, "p\nb\n");
  EXPECT_EQ(repairs[0].causes, std::vector{Cause::WrongIndex});
  EXPECT_EQ(repairs[0].changedLines, std::vector{1U});
  EXPECT_EQ(repairs[0].atBest, Evidence::Witnessed);
  EXPECT_THAT(search(4), testing::IsEmpty());
}

TEST_F(RepairSearches, GoOnFromAnEditThatHelpsButNotFromOneThatAddsAFault) {
  label_.rootCause = Cause::IncompleteCoverage;
  const auto with = [](Cause cause) { return Sifting{true, {{.cause = cause, .pos = {2}}}, 8}; };
  variations_ = {{Use::Launch, writing(1, "p")},
                 {Use::Launch, writing(1, "q")},
                 {Use::Index, writing(2, "r"), 1}};
  otherwise_ = with(Cause::IncompleteCoverage);
  script_["p\nb\n"] = with(Cause::GlobalOutOfBounds);
  script_["q\nb\n"] = with(Cause::WrongIndex);
  script_["p\nr\n"] = script_["q\nr\n"] = kRight;
  const std::vector<Repair> repairs = search();
  ASSERT_EQ(repairs.size(), 1);
  EXPECT_EQ(repairs[0].message, "write q, and write r");
  EXPECT_THAT(repairs[0].changedLines, testing::IsEmpty());
}

TEST_F(RepairSearches, OfferOnlyAFewLikelyEditsWhereLintSeesNothing) {
  otherwise_ = {.compiles = true};
  for (const char *letter : {"p", "q", "r"})
    variations_.push_back({Use::Value, writing(1, letter), 1});
  EXPECT_EQ(search().size(), 2);
  variations_ = {{Use::Value, writing(1, "p"), 3}};
  EXPECT_THAT(search(), testing::IsEmpty());
}

TEST_F(RepairSearches, KeepAMendThatOnlyCompilesButNoSuchGuess) {
  label_ = {.outcome = Outcome::CompileError, .rootCause = Cause::UndeclaredName};
  const auto error = [](unsigned line, std::vector<Variation> mends) {
    return Sifting{.errors = {{.cause = Cause::UndeclaredName, .pos = {line}}},
                   .variations = std::move(mends)};
  };
  script_["a\nb\n"] = error(1, {{Use::Index, writing(1, "g")}, {Use::Build, writing(1, "m")}});
  script_["m\nb\n"] = error(2, {{Use::Build, writing(2, "n")}});
  const std::vector<Repair> repairs = search();
  ASSERT_EQ(repairs.size(), 1);
  EXPECT_EQ(repairs[0].source, "m\nn\n");
  EXPECT_TRUE(repairs[0].isMechanical);

  script_["g\nb\n"] = kRight;
  EXPECT_FALSE(search().at(0).isMechanical);
}

TEST_F(RepairSearches, CarryTheModelsMendsPastAddedLines) {
  variations_ = {{Use::Index, writing(1, "p\nq")}};
  script_["p\nq\nb\n"] = kRight;
  const Repair repair = search(32, {{writing(2, "w"), Cause::WeightInitialization, 2}}).at(0);
  EXPECT_EQ(repair.source, "p\nq\nw\n");
  EXPECT_EQ(repair.causes, (std::vector{Cause::WrongIndex, Cause::WeightInitialization}));
}

}  // namespace
}  // namespace cutriage
