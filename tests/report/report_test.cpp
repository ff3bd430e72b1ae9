#include <gmock/gmock.h>

#include "report/findings.h"
#include "report/pages.h"
#include "report/progress.h"
#include "rules/rule.h"
#include "support/process.h"
#include "tests/helpers.h"

namespace cutriage {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

LintResult resultWith(Finding finding) {
  finding.rule = "some-rule";
  finding.cause = Cause::Unknown;
  return {.compiles = true, .analysis = LintResult::Analysis::Complete, .findings = {finding}};
}

TEST(ReportText, TheCaretStandsUnderItsColumn) {
  const LintResult result =
      resultWith({.severity = Severity::Warning,
                  .pos = {2, 11},
                  .message = "too far",
                  .witness = {{"thread", std::vector<int64_t>{1, 0, 0}}, {"index", 9}},
                  .fix = Fix{"add a guard"}});
  EXPECT_EQ(lintText("k.cu", "\n\t/*\xE4\xB8\xAD*/  out[i] = 0;\n", result, false),
            "k.cu:2:11: warning: too far [some-rule]\n"
            "    2 |     /*\xE4\xB8\xAD*/  out[i] = 0;\n"
            "      |             ^\n"
            "      = cause: unknown\n"
            "      = witness: thread [1,0,0], index 9\n"
            "      = fix: add a guard (unsafe)\n\n");
}

TEST(ReportText, ControlCharactersStayText) {
  const LintResult result = resultWith({.pos = {1, 1}, .message = "a\x1b[2J\nb\xC2\x9B"});
  EXPECT_THAT(lintText("k\a.cu", "x\xE9 \xE2\x80\xAE\xE2\x80\xAC", result, false),
              AllOf(HasSubstr(R"(k\x07.cu:1:1: error: a\x1b[2J\x0ab\xc2\x9b)"),
                    HasSubstr(R"(x\xe9 \xe2\x80\xae)")));
  EXPECT_EQ(labelText("k.cu", "",
                      {.outcome = Outcome::HostError,
                       .rootCause = Cause::Unknown,
                       .summary = "\x1b[1m",
                       .line = 4},
                      false),
            "k.cu:4: host_error, unknown\n    \\x1b[1m\n");
}

TEST(ReportText, ALongLineIsCutAroundTheCaret) {
  const std::string source = std::string(5000, 'a') + "HERE" + std::string(5000, 'b');
  const std::string text = lintText("k.cu", source, resultWith({.pos = {1, 5001}}), false);
  EXPECT_THAT(text, AllOf(HasSubstr("...a"), HasSubstr("aHEREb"), HasSubstr("b...")));
  EXPECT_LT(text.size(), 500);
}

TEST(ReportText, WhatWasNotDoneIsSaid) {
  const LintResult partial{true, LintResult::Analysis::Partial, "inline PTX"};
  EXPECT_THAT(lintText("k.cu", "", partial, false), HasSubstr("not complete: inline PTX"));
  EXPECT_THAT(labelText("k.cu", "", {.reason = "no GPU"}, false), HasSubstr("not run: no GPU"));
}

TEST(ReportText, ProgressGivesRateAndTimeLeft) {
  EXPECT_EQ(progressLine({.total = 1000, .done = 250, .status = "building"}, 120),
            "[#####...............] 250/1000  125.0/min  6m00s left  building");
  EXPECT_THAT(progressLine({.total = 1000, .done = 501, .skipped = 500}, 60),
              HasSubstr("1.0/min  8h19m left"));
  EXPECT_THAT(progressLine({.total = 10, .done = 5, .skipped = 5}, 3),
              HasSubstr("5/10  3s so far"));
}

TEST(Explain, KnowsEveryRuleAndLinksItFromItsCauses) {
  for (const Rule &rule : allRules()) {
    const std::string id(rule.id);
    EXPECT_THAT(must(explain(id)), AllOf(HasSubstr("# " + id), HasSubstr("## Wrong")));
    EXPECT_THAT(must(explain(idOf(rule.causes.front()))), HasSubstr("`" + id + "`"));
    EXPECT_THAT(must(explain("")), HasSubstr("`" + id + "`"));
  }
  EXPECT_THAT(must(explain("sync")), HasSubstr("`sync.deadlock`"));
  EXPECT_THAT(messageOf(explain("sync.dedlock")), HasSubstr("did you mean 'sync.deadlock'"));
  EXPECT_THAT(messageOf(explain("zzzzzz")), Not(HasSubstr("did you mean")));
}

/// `./dev docs` runs this with CUTRIAGE_WRITE_DOCS set.
TEST(GeneratedDocs, AreCurrent) {
  const Path docs = Path(kSourceFolder) / "docs";
  const auto pages = generatedDocs();
  if (!environmentVariable("CUTRIAGE_WRITE_DOCS").empty()) {
    std::filesystem::remove_all(docs / "rules");
    std::filesystem::create_directories(docs / "rules");
    for (const auto &[path, page] : pages) must(writeFileAtomically(docs / path, page));
  }
  for (const auto &[path, page] : pages)
    EXPECT_TRUE(llvm::expectedToOptional(readFile(docs / path)) == page)
        << path << ": run ./dev docs";
  for (const auto &file : std::filesystem::directory_iterator(docs / "rules"))
    EXPECT_TRUE(pages.contains("rules" / file.path().filename())) << file << ": run ./dev docs";
}

}  // namespace
}  // namespace cutriage
