#include "llvm/ADT/StringExtras.h"
#include "report/digest.h"
#include "report/training.h"
#include "tests/report/labelled_set.h"

namespace cutriage::reporting {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

TEST(ExportPatch, GoesInOnlyWhereItFits) {
  const std::string source = "a\n-- b\nc\nd\n", head = "--- a/k.cu\n+++ b/k.cu\n";
  EXPECT_EQ(patched(source, head + "@@ -1,2 +1,2 @@\n a\n--- b\n+B\n@@ -4 +4,2 @@\n d\n+e\n"),
            "a\nB\nc\nd\ne\n");
  EXPECT_EQ(patched(source, head + "@@ -0,0 +1 @@\n+top\n"), "top\n" + source);
  EXPECT_EQ(patched("// \xE9\nx\n", "@@ -1,2 +1,2 @@\n // \xEF\xBF\xBD\n-x\n+y\n"), "// \xE9\ny\n");
  for (const char *diff : {"@@ -1 +1 @@\n-z\n+y\n", "@@ -9 +9 @@\n+y\n", "@@ -x\n", ""})
    EXPECT_EQ(patched(source, head + diff), std::nullopt) << diff;
}

TEST(ExportSplit, TakesEightOneAndOneInTenTasks) {
  std::map<std::string_view, int> counts;
  for (int task = 0; task < 2000; ++task) ++counts[splitOf(std::to_string(task) + "_Task")];
  EXPECT_NEAR(counts["train"], 1600, 60);
  EXPECT_NEAR(counts["validation"], 200, 45);
  EXPECT_NEAR(counts["test"], 200, 45);
}

class ExportCommand : public LabelledSet {
 protected:
  static constexpr const char *kBad = "a/level_1/19_ReLU/functional_error/";
  static constexpr const char *kGood = "a/level_1/19_ReLU/speedup_2x_5x/";
  static constexpr const char *kCode = "int i = t + b;\nout[i] = in[i] * 2;\n";

  void addBad(const std::string &name, const std::string &source = kCode,
              const Json &more = Json::object()) const {
    add(kBad + name, source, failed(Outcome::WrongValues, "sync.missing-barrier"), more);
  }

  void addGood(const std::string &name, const std::string &source,
               const std::optional<Label> &label, const Json &more = Json::object()) const {
    add(kGood + name, source, label, more);
  }

  /// By the kernel's stem.
  Json rows(std::vector<std::string> words = {}) const {
    words.insert(words.begin(), {"export", "a"});
    const std::string lines = output(words);
    Json named;
    for (const llvm::StringRef line : llvm::split(llvm::StringRef(lines).rtrim(), '\n')) {
      const Json row = Json::parse(line.str());
      named[Path(row["path"].get<std::string>()).stem().string()] = row;
    }
    return named;
  }
};

TEST_F(ExportCommand, AFixComesBeforeTheNearestPassingKernel) {
  const auto patch = [](const char *outcome) {
    return Json{{"patch",
                 {{"message", "add a barrier"},
                  {"causes", Json::array()},
                  {"outcome", outcome},
                  {"diff", "@@ -1 +1,2 @@\n int i = t + b;\n+sync();\n"}}}};
  };
  addBad("fixed", kCode, patch("passes"));
  addBad("partly", kCode, patch("passes_in_part"));
  addBad("unfixed", kCode, patch("wrong_values"));
  addGood("far", "for (;;) out[j] = 0;", passed());
  addGood("near", "int i = t + b;\nout[i] = max(in[i], 0);\n", passed());
  const std::string nearer = std::string(kCode) + ";";
  addGood("cheat", nearer, passed(), {{"root_cause", "cheat.never-launched"}});
  addGood("lucky", kCode, passed());
  addGood("unmeasured", nearer, std::nullopt);
  add("a/level_1/20_Tanh/speedup_2x_5x/stranger", nearer, passed());
  folder_.write("tasks/19_ReLU.py", "relu");
  folder_.write("tasks/20_Tanh.py", "tanh");

  const Json all = rows({"--tasks", "tasks"});
  EXPECT_EQ(all["fixed"]["target_kind"], "verified_fix");
  EXPECT_EQ(all["fixed"]["target_source"], "int i = t + b;\nsync();\nout[i] = in[i] * 2;\n");
  EXPECT_EQ(all["fixed"]["task_source"], "relu");
  EXPECT_EQ(all["partly"]["target_kind"], "partly_verified_fix");
  EXPECT_EQ(all["unfixed"]["target_kind"], "nearest_passing");
  EXPECT_EQ(all["unfixed"]["target_path"], all["near"]["path"]);
  EXPECT_EQ(all["unfixed"]["target_source"], all["near"]["source"]);
  EXPECT_EQ(all["cheat"]["target_kind"], "nearest_passing");
  EXPECT_EQ(all["near"]["target_kind"], "none");
  EXPECT_FALSE(all.contains("unmeasured"));
  for (const Json &row : all)
    for (const auto &column : row.items()) {
      EXPECT_FALSE(column.value().is_null()) << column.key();
      EXPECT_EQ(column.value().type(), all["fixed"][column.key()].type()) << column.key();
    }
}

TEST_F(ExportCommand, ARowSaysWhereToAct) {
  Label label = failed(Outcome::WrongValues, "logic.step-order");
  label.pointers = {"relu", WrongValue{"the result", {}, {}, 1, 2}, {{2, "it is stored here"}}};
  label.otherCauses = {{Cause::Rounding, Evidence::Suspected, 2, "a long sum"}};
  add(kBad + std::string("new"), kCode, label);
  addBad("bare");
  const Json all = rows();
  EXPECT_EQ(all["new"]["step"], "relu");
  for (const char *column : {"element", "related", "other_causes"}) {
    EXPECT_EQ(Json::parse(all["new"][column].get<std::string>()), labelToJson(label)[column]);
    EXPECT_EQ(all["bare"][column], "");
  }
  EXPECT_THAT(all["new"]["feedback"].get<std::string>(), HasSubstr("line 1: int i = t + b;"));
}

TEST_F(ExportCommand, AWeakerTargetIsMarkedAsSuch) {
  addBad("k", kCode, {{"task_sha256", "old"}});
  addGood("other_task_file", "w", passed(), {{"task_sha256", "new"}});
  EXPECT_EQ(rows()["k"]["target_kind"], "none");
  addGood("unmeasured", "x", std::nullopt);
  EXPECT_EQ(rows()["k"]["target_kind"], "nearest_recorded_correct");
  addGood("part", "y", Label{.outcome = Outcome::PassesInPart});
  EXPECT_EQ(rows()["k"]["target_kind"], "nearest_recorded_correct") << "nothing was compared";
  addGood("part", "y", Label{.outcome = Outcome::PassesInPart, .maxDiff = 0});
  EXPECT_EQ(rows()["k"]["target_kind"], "nearest_passing_in_part");
}

TEST_F(ExportCommand, MarksDuplicatesAndSplitsByTask) {
  addBad("k1");
  addBad("k2", "int i=t+b;  // \xE9\r\n\r\n  out[i] = in[i] * 2;");
  addBad("k3", "int i = t + b;\nout[i] = in[i] * 3;\n");
  for (int task = 0; task < 40; ++task)
    add("a/level_2/" + std::to_string(task) + "_T/speedup_2x_5x/t" + std::to_string(task), "x",
        passed());
  const Json all = rows();
  EXPECT_EQ(all["k1"]["duplicate"], false);
  EXPECT_EQ(all["k2"]["duplicate_of"], all["k1"]["path"]);
  EXPECT_EQ(all["k3"]["duplicate"], false);
  EXPECT_EQ(all["k1"]["split"], all["k3"]["split"]);
  size_t total = 0;
  for (const char *split : {"train", "validation", "test"})
    for (const Json &row : rows({"--split", split})) {
      EXPECT_EQ(row["split"], split);
      ++total;
    }
  EXPECT_EQ(total, all.size());
}

TEST_F(ExportCommand, WritesParquetByTheFilesName) {
  addBad("k");
  output({"export", "a", "-o", "rows.parquet"});
  EXPECT_THAT(folder_.read("rows.parquet"), AllOf(StartsWith("PAR1"), HasSubstr("target_kind")));
  EXPECT_THAT(run({"export", "a", "--format", "parquet"}).errors, HasSubstr("add -o FILE"));
}

TEST_F(ExportCommand, TheDigestListsWhatAGeneratorCanAvoid) {
  add(kBad + std::string("newer"), "x", failed(Outcome::WrongValues, "sync.from-the-future"));
  for (const std::string name : {"1", "2", "3", "4"}) {
    add(kBad + ("u" + name), "x", failed(Outcome::WrongValues, "unknown"));
    add(kBad + ("h" + name), "x", failed(Outcome::WrongValues, "harness.tolerance"));
  }
  EXPECT_THAT(run({"export", "a", "--format", "digest"}).errors,
              HasSubstr("no failure has a cause"));
  for (const std::string name : {"1", "2", "3"})
    add(kBad + name, "x", failed(Outcome::CompileError, "build.no-such-api", "no member <m>"));
  addBad("k");
  output({"export", "a", "-o", "digest.md"});
  EXPECT_EQ(folder_.read("digest.md"),
            "Mistakes to avoid, from 13 failed CUDA kernels, the commonest first:\n\n1. " +
                std::string(entryOf(Cause::NoSuchApi).advice) +
                ". (23.1% of failures; most often: no member &lt;m&gt;)\n2. " +
                std::string(entryOf(Cause::MissingBarrier).advice) + ". (7.7% of failures)\n");
  EXPECT_THAT(output({"export", "a", "--format", "digest", "--top", "1"}), Not(HasSubstr("2. ")));
  for (const TaxonomyEntry &cause : allCauses()) EXPECT_FALSE(cause.advice.empty()) << cause.id;
}

TEST_F(ExportCommand, LeavesFilesAloneWhenThereIsNothingToWrite) {
  addGood("k", "x", std::nullopt);
  folder_.write("rows.jsonl", R"({"Op_Name": "19_ReLU", "CUDA_Code": "x"})");
  const std::string before = folder_.read("rows.jsonl");
  folder_.write("old.md", "kept");
  EXPECT_THAT(run({"export", "a", "-o", "old.md"}).errors, HasSubstr("no kernel has a current"));
  EXPECT_EQ(folder_.read("old.md"), "kept");
  EXPECT_THAT(run({"export", "rows.jsonl", "-o", "./rows.jsonl"}).errors,
              HasSubstr("one of the inputs"));
  EXPECT_EQ(folder_.read("rows.jsonl"), before);
}

}  // namespace
}  // namespace cutriage::reporting
