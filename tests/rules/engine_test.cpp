// The parts that all rules share: the runner, the taxonomy, JSON and fixes.
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>
#include <set>

#include "rules/finding_json.h"
#include "rules/fix.h"
#include "rules/rule.h"
#include "rules/taxonomy.h"
#include "tests/helpers.h"

namespace cutriage {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::vector<std::string> describe(const Findings &findings) {
  std::vector<std::string> lines;
  for (const Finding &finding : findings)
    lines.push_back(finding.rule + " " + severityName(finding.severity) + " " + finding.message);
  return lines;
}

TEST(RuleRunner, AVariantGivesAWarningOnlyWhereTheTaskGaveNothing) {
  Facts facts;
  facts.scenarios.resize(2);
  facts.scenarios[1].basis = Scenario::Basis::Variant;
  facts.scenarios[1].call.difference = "with x of shape [3]";
  const Rule rule{
      .id = "r", .checkScenario = [](const Facts &, const Scenario &scenario, Findings &out) {
        out.push_back({.severity = Severity::Warning, .pos = {1, 1}, .message = "weak"});
        out.push_back({.pos = {1, 5}, .message = "always"});
        if (!scenario.call.difference.empty()) out.push_back({.pos = {2, 1}, .message = "odd"});
      }};
  EXPECT_THAT(describe(runRules(facts, {rule})),
              ElementsAre("r error always", "r warning with x of shape [3], odd"));
}

TEST(RuleRunner, WhatOnlyOtherCallersMeetIsANoteWhereTheCallIsKnown) {
  const Rule rule{
      .id = "r",
      .checkFile =
          [](const Facts &, Findings &out) {
            out.push_back(
                {.severity = Severity::Warning, .message = "stream", .forOtherCallers = true});
          },
      .checkScenario =
          [](const Facts &, const Scenario &scenario, Findings &out) {
            if (const auto change = static_cast<unsigned>(scenario.call.change))
              out.push_back({.pos = {change, 1}, .message = std::to_string(change)});
          }};
  Facts facts{.scenarios = {{.basis = Scenario::Basis::Assumed}}};
  EXPECT_THAT(describe(runRules(facts, {rule})), ElementsAre("r warning stream"));
  facts.scenarios = {{.call = {.arguments = {TaskValue()}}}};
  using enum TaskCall::Change;
  for (const TaskCall::Change change : {Size, Layout, DType})
    facts.scenarios.push_back({Scenario::Basis::Variant, {.change = change}});
  EXPECT_THAT(describe(runRules(facts, {rule})),
              ElementsAre("r warning 1", "r note stream", "r note 2", "r note 3"));
}

TEST(RuleRunner, TheLikeliestRootComesFirst) {
  const Rule rule{
      .id = "r", .checkFile = [](const Facts &, Findings &out) {
        out.push_back({.cause = Cause::Syntax, .severity = Severity::Note, .message = "n"});
        unsigned line = 0;
        for (const char *cause : {"unknown", "sync.deadlock", "launch.too-slow"})
          out.push_back({.cause = causeNamed(cause), .pos = {++line, 1}, .message = cause});
      }};
  EXPECT_THAT(describe(runRules({}, {rule})),
              ElementsAre("r error launch.too-slow", "r error sync.deadlock", "r error unknown",
                          "r note n"));
}

TEST(RuleRunner, EveryRuleIsWhole) {
  std::set<std::string_view> ids;
  for (const Rule &rule : allRules()) {
    SCOPED_TRACE(std::string(rule.id));
    EXPECT_TRUE(ids.insert(rule.id).second);
    for (const auto text : {rule.summary, rule.why, rule.wrong, rule.right}) EXPECT_NE(text, "");
    EXPECT_FALSE(rule.causes.empty());
  }
}

TEST(RuleRunner, EveryCauseIsListedOnceUnderAFamily) {
  for (const TaxonomyEntry &cause : allCauses()) {
    EXPECT_EQ(findCause(cause.id), &cause) << cause.id;
    if (cause.family == Family::None) continue;
    EXPECT_TRUE(cause.id.starts_with(allFamilies()[static_cast<size_t>(cause.family)].id + "."));
  }
  EXPECT_EQ(findCause("sync"), nullptr);
}

TEST(FindingJson, GoesThereAndBack) {
  const std::string text =
      R"({"rule":"r","cause":"unknown","severity":"note","line":3,"column":4,"message":"m",)"
      R"("witness":{"thread":[1,0,0],"index":-7,"buffer":"out"},"fix":{"message":"f","edits":)"
      R"([{"line":1,"column":2,"end_line":3,"end_column":4,"text":"t"}],"safe":true}})";
  Json json = Json::parse(text);
  EXPECT_EQ(dumpJson(json.get<Finding>()), text);
  const auto read = [&] { return json.get<Finding>(); };
  json["severity"] = "fatal";
  EXPECT_THAT(read, testing::ThrowsMessage<std::exception>(HasSubstr("fatal")));
  json.erase("line");
  EXPECT_THAT(read, testing::ThrowsMessage<std::exception>(HasSubstr("line")));
}

TEST(FindingJson, BytesThatAreNoUtf8AreReplaced) {
  EXPECT_THAT(dumpJson(Finding{.message = "caf\xE9!"}),
              HasSubstr(R"("message":"caf\ufffd!","witness":{},"fix":{})"));
}

Fix replace(SourcePos begin, SourcePos end, const char *text) {
  return {.edits = {{{begin, end}, text}}};
}

TEST(Fixes, KeepTheByteOrderMarkAndLineEnds) {
  const FixedSource fixed =
      applyFixes("\xEF\xBB\xBFint i;\r\nuse(i);\r\n",
                 {replace({2, 1}, {2, 1}, "sync();\n"), replace({1, 1}, {1, 4}, "long")});
  EXPECT_EQ(fixed.text, "\xEF\xBB\xBFlong i;\r\nsync();\r\nuse(i);\r\n");
  EXPECT_EQ(fixed.applied, 2);
}

TEST(Fixes, OneThatClashesOrLiesOutsideIsLeftOut) {
  const Fix insertion = replace({1, 2}, {1, 2}, "+");
  const FixedSource fixed =
      applyFixes("abc", {insertion, insertion, replace({1, 1}, {1, 4}, ""),
                         replace({1, 9}, {1, 9}, "x"), replace({2, 1}, {2, 1}, "x"), Fix{}});
  EXPECT_EQ(fixed.text, "a+bc");
  EXPECT_EQ(fixed.applied, 1);
}

}  // namespace
}  // namespace cutriage
