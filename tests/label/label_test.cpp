// A label's JSON, and its published schema.
#include <gmock/gmock.h>

#include "tests/label/schema.h"

namespace cutriage {
namespace {

using testing::HasSubstr;

Json withEveryField() {
  const Cause race = Cause::MissingBarrier;
  const Pointers pointers = {
      "relu", WrongValue{"the result", {1, 2}, {2, 3}, NAN, -HUGE_VAL}, {{2, "it is read here"}}};
  return Json::parse(dumpJson(labelToJson({
      .outcome = Outcome::WrongValues,
      .rootCause = race,
      .evidence = Evidence::Witnessed,
      .summary = "why",
      .line = 3,
      .pointers = pointers,
      .device = "cuda",
      .extent = "1 of 2 blocks ran",
      .maxDiff = HUGE_VAL,
      .compiles = true,
      .reason = "because",
      .retry = true,
      .findings =
          {{.rule = "shared-race",
            .cause = race,
            .witness = {{"index", 1}, {"array", "s"}, {"thread", std::vector<int64_t>{1, 0, 0}}},
            .fix = Fix{"add it", {{{{3, 1}, {3, 1}}, "__syncthreads();"}}},
            .related = pointers.related}},
      .diagnostics = {{"host", "warning", "a.h", {1, 2}, "m"}},
      .experiments = {{"zeroed-memory", Outcome::Passes, "d"}},
      .patch = Patch{"add it", {race}, Outcome::Passes, "@@"},
      .pattern = Pattern{"scaled", "tail", 0.5, "d", WrongMap{{2, 3}, {0, 1}, {"0~?", "099"}}},
      .otherCauses = {{Cause::Rounding, Evidence::Suspected, 4, "m", pointers}},
      .witnesses = {{"racecheck", race, 3, 5, "m"}},
      .toolchain = {{"nvcc", "13.0"}},
      .sourceSha256 = sha256("kernel"),
      .taskSha256 = sha256("task"),
  })));
}

TEST(LabelJson, KeepsEveryField) {
  const Json json = withEveryField();
  EXPECT_EQ(json["outcome"], "wrong_values");
  EXPECT_EQ(json["evidence"], "witnessed");
  EXPECT_EQ(json["max_diff"], "inf");
  EXPECT_EQ(json["other_causes"][0]["element"]["expected"], "-inf");
  EXPECT_EQ(json["pattern"]["map"]["rows"][1], "099");
  EXPECT_EQ(labelToJson(must(labelFromJson(json))), json);
  EXPECT_TRUE(labelToJson({.outcome = Outcome::Passes})["root_cause"].is_null());
}

TEST(LabelJson, KeepsTheIdsOfAnotherVersion) {
  Json json = withEveryField();
  json["root_cause"] = json["findings"][0]["cause"] = "sync.from-the-future";
  json["patch"]["causes"] = {"quantum.decoherence", "sync.deadlock", "sync.from-the-future"};
  json["other_causes"][0]["cause"] = "no family";
  json["witnesses"][0]["cause"] = "";
  json["experiments"][0]["change"] = "colder-gpu";
  const Label label = must(labelFromJson(json));
  EXPECT_EQ(labelToJson(label), json);
  EXPECT_EQ(label.rootCause, label.findings.at(0).cause);
  EXPECT_EQ(familyOf(*label.rootCause), Family::Sync);
  EXPECT_EQ(familyOf(label.patch->causes.at(0)), Family::None);
}

TEST(LabelJson, RefusesWhatIsNoLabel) {
  EXPECT_THAT(messageOf(labelFromJson(Json::array())), HasSubstr("not a label"));
  EXPECT_THAT(messageOf(labelFromJson({{"schema", 2}})), HasSubstr("schema"));
  EXPECT_THAT(messageOf(labelFromJson({{"schema", 1}, {"outcome", "fine"}})), HasSubstr("fine"));
}

TEST(LabelSchema, TakesEveryFieldAndEveryOutcome) {
  std::vector<Json> labels = {withEveryField()};
  for (int outcome = 0; outcome <= static_cast<int>(Outcome::NotRun); ++outcome)
    labels.push_back(labelToJson({.outcome = static_cast<Outcome>(outcome), .device = "none"}));
  EXPECT_EQ(schemaErrors(labels), "");
}

TEST(LabelSchema, NamesWhatIsBroken) {
  std::vector<Json> labels(6, withEveryField());
  labels[0]["outcome"] = "fine";
  labels[1].erase("evidence");
  labels[2]["findings"][0]["line"] = "3";
  labels[3]["findings"][0]["fix"].erase("edits");
  labels[4]["max_diff"] = "nan";
  labels[5]["patch"]["author"] = "me";
  const std::string errors = schemaErrors(labels);
  for (const char *fault : {"$.outcome: 'fine'", "'evidence' is a required", "$.findings[0].line",
                            "$.findings[0].fix", "$.max_diff", "'author'"})
    EXPECT_THAT(errors, HasSubstr(fault));
}

}  // namespace
}  // namespace cutriage
