// Tables, run folders, robust-kbench folders and side files, up to the cases that they give.
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>
#include <set>

#include "corpus/conversion.h"
#include "corpus/discover.h"
#include "corpus/parquet.h"
#include "corpus/record.h"
#include "support/process.h"
#include "tests/helpers.h"

namespace cutriage {
namespace {

using testing::AllOf;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

const std::string kRows =
    R"({"Op_Name":"7_Add","Level_ID":1,"Kernel_Name":"fast","CUDA_Code":"one\n","Correct":true,)"
    R"("Max_Diff":0.0,"CUDA_Speedup_Native":2.5,"PyTorch_Code_Functional":"add = 1"})"
    "\n"
    R"({"Op_Name":"7_Add","Level_ID":1,"CUDA_Code":"two // é\n","Correct":false,"Max_Diff":3.0,)"
    R"("PyTorch_Code_Functional":"add = 1"})"
    "\n"
    R"({"Op_Name":"8_Mul","Level_ID":2,"CUDA_Code":"three\n","Correct":false,"Max_Diff":null})"
    "\n";

/// The same rows.
std::string csvWith(char separator) {
  std::string text =
      "Op_Name,Level_ID,CUDA_Code,Correct,Max_Diff,CUDA_Speedup_Native,PyTorch_Code_Functional\n"
      "7_Add,1,\"one\n\",True,0.0,2.5,add = 1\n7_Add,1,\"two // é\n\",False,3.0,,add = 1\n"
      "8_Mul,2,\"three\n\",False,,,\n";
  std::ranges::replace(text, ',', separator);
  return text;
}

std::string describe(const Case &kernel) {
  constexpr const char *kClasses[] = {"none", "compilation", "functional", "correct"};
  const Record record = must(readRecord(kernel));
  return must(readSource(kernel)) + "|" + kernel.taskName + "|" +
         std::to_string(kernel.level.value_or(0)) + "|" +
         kClasses[static_cast<int>(record.recorded)] + "|" + record.bucket + "|" +
         (kernel.taskPath ? must(readFile(*kernel.taskPath)) : "");
}

class Readers : public testing::Test {
 protected:
  static std::vector<std::string> described(const Inputs &inputs) {
    const Discovery found = must(discover(inputs));
    EXPECT_THAT(found.problems, IsEmpty());
    EXPECT_THAT(found.warnings, Each(HasSubstr("beside kernel files")));
    std::vector<std::string> cases(found.cases.size());
    std::ranges::transform(found.cases, cases.begin(), describe);
    return cases;
  }

  static std::vector<Case> casesAt(const Path &path) { return must(discover({{path}})).cases; }

  Path parquet(const Path &name, const std::string &rows) const {
    must(writeParquet(scratch.write("rows", rows), folder.write(name, "")));
    return folder / name;
  }

  Path gzipped(const std::string &name, const std::string &text) const {
    const Command gzip{.arguments = {programsOnPath("gzip").at(0)}, .input = text};
    return folder.write(name + ".gz", must(runCommand(gzip)).output);
  }

  const TestFolder folder, scratch;
  const std::vector<std::string> expected = {"one\n|7_Add|1|correct|speedup_2x_5x|add = 1",
                                             "two // é\n|7_Add|1|functional||add = 1",
                                             "three\n|8_Mul|2|compilation||"};
};

TEST_F(Readers, FoldersParquetAndJsonLinesGiveTheSameCases) {
  EXPECT_EQ(described({{folder.write("lines/a table.jsonl", kRows)}}), expected);
  EXPECT_EQ(described({{folder / "lines"}}), expected);
  EXPECT_EQ(described({{parquet("table.parquet", kRows)}}), expected);
  EXPECT_THAT(described({{folder / "table.parquet#2"}}), ElementsAre(expected[1]));

  // One task is in an info JSON and one in the level's table, whose rows are not cases again.
  folder.write("set/level_1/7_Add/speedup_2x_5x/k.cu", "one\n");
  folder.write("set/level_1/7_Add/speedup_2x_5x/k_info.json",
               R"({"x": NaN, "code": {"pytorch_code_functional": "add = 1"}})");
  folder.write("set/level_1/7_Add/functional_error/k.cu", "two // é\n");
  folder.write("set/level_1/7_Add/functional_error/k_info.json", "{}");
  folder.write("set/level_2/8_Mul/compilation_error/k.cu", "three\n");
  folder.write("set/level_2/8_Mul/compilation_error/k_info.json", "{}");
  parquet("set/level_1/level_1_filtered.parquet", kRows);
  EXPECT_THAT(described({{folder / "set"}}), testing::UnorderedElementsAreArray(expected));
}

TEST_F(Readers, ANamedTaskWinsOverAnEmbeddedOne) {
  const Path table = folder.write("t.jsonl", kRows);
  folder.write("tasks/level2/8_Other.py", "mul = 1");
  EXPECT_THAT(described({{table}, "", folder / "tasks"}),
              ElementsAre(expected[0], expected[1], expected[2] + "mul = 1"));
  EXPECT_THAT(described({{table}, folder.write("own.py", "own")}), Each(testing::EndsWith("|own")));
}

TEST_F(Readers, RowsAsPeopleSaveThem) {
  const Path table = folder.write(
      "t.JSONL",
      "\xEF\xBB\xBF"
      R"({"OP_NAME":"7_Add","level_id":"1","cuda_code":"one\r\n","CORRECT":"TRUE",)"
      R"("cuda_speedup_native":"2.5","pytorch_code_functional":"add = 1"})"
      "\r\n\r\n  \r\n"
      R"({"Op_Name":"7_Add","Level_ID":1.0,"CUDA_Code":"two // \u00e9\n","Correct":"False",)"
      R"("Max_Diff":Infinity,"PyTorch_Code_Functional":"add = 1","Error":"caf)"
      "\xE9\"}\r\n"
      R"({"Op_Name":"8_Mul","Level_ID":2,"CUDA_Code":"three\n","Correct":0,"Max_Diff":NaN})");
  EXPECT_EQ(described({{table}}), expected);
}

TEST_F(Readers, CsvAndGzippedTablesGiveTheSameCases) {
  std::filesystem::create_directory(folder / "all");
  for (const Path &table :
       {folder.write("all/t.csv", csvWith(',')), folder.write("all/t.TSV", csvWith('\t')),
        gzipped("all/t.csv", csvWith(';')), gzipped("all/t.jsonl", kRows)}) {
    EXPECT_EQ(described({{table}}), expected) << table;
    EXPECT_THAT(described({{table.string() + "#2"}}), ElementsAre(expected[1]));
  }
  const std::vector<Case> cases = casesAt(folder / "all");
  ASSERT_EQ(cases.size(), 12);
  must(storeLabel(cases.back(), {{"n", 1}}));
  EXPECT_EQ(must(readRecord(casesAt(folder / "all").back())).label, R"({"n":1})");

  folder.write("set/level_1/rows.csv", csvWith(','));
  const Path kernel = folder.write("set/level_1/7_Add/functional_error/k.cu", "one");
  EXPECT_EQ(must(readFile(casesAt(kernel).front().taskPath.value())), "add = 1");
}

TEST_F(Readers, CsvAsASpreadsheetSavesIt) {
  const std::string wide(3 << 20, 'x');
  const std::vector<Case> cases = casesAt(folder.write(
      "t.csv",
      "\xEF\xBB\xBFsep=;\r\nKernels;;\r\n;CUDA Code ; Correct;CUDA_Speedup_Native;Log\r\n"
      "0;\"a; \"\"b\"\"\r\n" +
          wide + "\";TRUE;1,250;caf\xE9\r\n;;;;\r\n\r\n1;c;;#N/A\r\n"));
  ASSERT_EQ(cases.size(), 2);
  EXPECT_TRUE(must(readSource(cases[0])) == "a; \"b\"\n" + wide);
  EXPECT_EQ(must(readRecord(cases[0])).speedup, 1.25);
  EXPECT_EQ(cases[1].path.filename(), "t.csv#2");
}

TEST_F(Readers, ABadCsvOrArchiveIsNamedAndItsGoodRowsAreRead) {
  const Path cut = gzipped("cut.jsonl", kRows);
  std::filesystem::resize_file(cut, std::filesystem::file_size(cut) - 4);
  const Discovery found = must(discover(
      {{folder.write("t.csv",
                     "CUDA_Code,Max_Diff,Correct\nf(a, b),1,no\nx,\"1,234\",no\n"
                     "y,1,WAHR\n\"cut\noff"),
        cut, folder.write("plain.csv.gz", csvWith(',')),
        folder.write("wide.csv", std::string("C\0U\0", 4)),
        folder.write("twice.csv", "CUDA_Code,cuda_code\n"), folder.write("k.cu.gz", "")}}));
  ASSERT_EQ(found.cases.size(), 5);
  EXPECT_EQ(found.cases[0].row->number, 2);
  EXPECT_THAT(found.problems,
              ElementsAre(HasSubstr("t.csv: line 2: the row has 4 cells and the header 3"),
                          HasSubstr("line 3: max_diff is '1,234', not a number"),
                          HasSubstr("line 4: correct is 'WAHR', not True or False"),
                          HasSubstr("line 5: the quotes of the row do not pair up"),
                          HasSubstr("the rest was not read"),
                          HasSubstr("cannot read as gzipped CSV: Not a gzipped file"),
                          HasSubstr("save it as UTF-8"), HasSubstr("two columns are called"),
                          HasSubstr("k.cu.gz: not CUDA source")));
}

TEST_F(Readers, EveryTableThatAFolderSearchLeavesOutIsNamed) {
  folder.write("a/deep/k.cu", "int x;");
  folder.write("a/labels.triage.jsonl", "");
  const Path rows = folder.write("a/rows.jsonl", kRows);
  folder.write("a/rows.csv", "");
  folder.write("b/other.jsonl", "{\"code\": 1}");
  folder.write("b/sheet.xlsx", "");
  EXPECT_THAT(must(discover({{folder.path()}})).warnings,
              ElementsAre(AllOf(HasSubstr("2 tables beside kernel files"),
                                testing::EndsWith(": a/rows.csv, a/rows.jsonl")),
                          HasSubstr("not read (CSV is): b/sheet.xlsx"),
                          HasSubstr("no row of CUDA_Code: b/other.jsonl")));
  EXPECT_THAT(must(discover({{folder / "a", rows}})).warnings, ElementsAre(HasSubstr("1 table")));
}

TEST_F(Readers, ABadTableIsNamedAndItsGoodRowsAreRead) {
  const Discovery found = must(discover(
      {{folder.write("torn.jsonl", kRows + "\n{\"CUDA_Code\": \"cut\n{\"CUDA_Code\": null}\n"),
        folder.write("other.jsonl", "{\"a\": 1}\n"), folder.write("pretty.jsonl", "[\n{\n}\n]\n"),
        folder.write("text.parquet", "not Parquet at all"), folder / "torn.jsonl#9"}}));
  ASSERT_EQ(found.cases.size(), 4);
  EXPECT_THAT(messageOf(readSource(found.cases[3])),
              HasSubstr("torn.jsonl#5: the row's CUDA_Code is empty"));
  EXPECT_THAT(found.problems,
              testing::IsSupersetOf({HasSubstr("torn.jsonl: line 5: not valid JSON"),
                                     HasSubstr("other.jsonl: the table has no row with the column"),
                                     HasSubstr("pretty.jsonl: not JSON Lines"),
                                     HasSubstr("text.parquet: cannot read as Parquet: "),
                                     HasSubstr("torn.jsonl: the table has no row 9")}));
}

TEST_F(Readers, AChangedParquetFileIsReadAgain) {
  EXPECT_EQ(casesAt(parquet("t.parquet", kRows)).size(), 3);
  EXPECT_EQ(casesAt(parquet("t.parquet", kRows + kRows)).size(), 6);
}

TEST_F(Readers, ParquetIsWrittenWithTextAsTextAndKeepsItsMode) {
  const auto mode = std::filesystem::perms::owner_read | std::filesystem::perms::owner_write;
  std::filesystem::permissions(folder.write("t.parquet", ""), mode);
  std::string rows;
  for (int row = 0; row < 5000; ++row) rows += "{\"op_name\": \"2024-01-02\"}\n";
  const Path table = parquet("t.parquet", rows);
  EXPECT_TRUE(must(readFile(must(tableAsLines(table, TablePart::Rows)))) == rows);
  EXPECT_EQ(std::filesystem::status(table).permissions(), mode);
}

TEST_F(Readers, LabelsGoToASideFileAndOutliveATornLine) {
  const Path table = folder.write("t.jsonl", kRows);
  const std::vector<Case> cases = casesAt(table);
  EXPECT_EQ(must(readRecord(cases[0])).label, "");
  must(storeLabel(cases[0], {{"n", 1}}));
  must(storeLabel(cases[2], {{"n", 2}}));
  folder.write("t.jsonl.triage.jsonl", folder.read("t.jsonl.triage.jsonl") + R"({"case":"1","tri)");
  must(storeLabel(cases[2], {{"n", 3}}));

  for (const std::vector<Case> &each : {cases, casesAt(folder.path())}) {
    ASSERT_EQ(each.size(), 3);
    EXPECT_EQ(must(readRecord(each[0])).label, R"({"n":1})");
    EXPECT_EQ(must(readRecord(each[1])).label, "");
    EXPECT_EQ(must(readRecord(each[2])).label, R"({"n":3})");
  }
  EXPECT_EQ(folder.read("t.jsonl"), kRows);
}

TEST_F(Readers, EveryForkOfKernelBenchGivesItsVerdictAndTask) {
  const std::string wrong = R"({"compiled": true, "correctness": "False"})";
  const std::string decoy = R"({"sample_id": 1, "compiled": false})";
  const std::tuple<const char *, const char *, std::string> runs[] = {
      {"a/level_2_problem_5_sample_0_kernel.py", "a/eval_results.json", "{\"5\": " + wrong + "}"},
      {"b/level_2_problem_5_sample_0_kernel.py", "b/eval_results.json",
       "\xEF\xBB\xBF{\"5\": [" + wrong + ", " + decoy + "]}"},
      {"c_level2/problem_5_kernel.py", "c_level2/detailed_results.json",
       R"({"results": [{"problem_id": 5, "eval_result": )" + wrong + "}]}"},
      {"d/kernels/level_2/problem_5.py", "d/results.jsonl",
       R"({"level": 2, "problem_id": 5, "eval_result": )" + wrong + "}\n" +
           R"({"level": 3, "problem_id": 5, "compiled": false})"},
      {"e/level_2_problem_5_epoch_0_sample_3_kernel.py", "e/eval_results.json",
       R"({"2": {"5": {"3": )" + wrong + R"(, "4": {"compiled": false}}}})"},
      {"f/level_2_problem_5_solution_3_kernel.py", "f/eval_results.json",
       R"([{"problem_id": 5, "sample_id": 3, "compiled": true, "runtime": NaN}])"}};
  for (const auto &[candidate, file, verdicts] : runs) {
    folder.write(Path("runs") / candidate, "");
    folder.write(Path("runs") / file, verdicts);
  }
  folder.write("runs/a/helper.py", "import os");
  folder.write("KernelBench/level1/5_Other.py", "other");
  folder.write("KernelBench/level2/5_A_functional.py", "module_fn");
  folder.write("KernelBench/level2/5_Gemm.py", "gemm");
  EXPECT_THAT(described({{folder.path()}}),
              AllOf(testing::SizeIs(std::size(runs)), Each("|5_Gemm|2|functional||gemm")));

  const Case first = casesAt(folder / "runs/a").front();
  EXPECT_TRUE(first.isCandidate);
  must(storeLabel(first, {{"n", 1}}));
  EXPECT_THAT(folder.read("runs/a/labels.triage.jsonl"), HasSubstr("_sample_0_kernel.py"));
  EXPECT_EQ(must(readRecord(casesAt(first.path).front())).label, R"({"n":1})");
}

TEST_F(Readers, ARobustKbenchKernelGetsTheTaskOfItsPass) {
  folder.write("tasks/norm/func_forward.py", "forward_fn");
  folder.write("tasks/norm/func_backward.py", "backward_fn");
  folder.write("tasks/norm/forward.cu", "\"forward\"");
  folder.write("highlighted/norm/backward/kernel.cu", "\"backward\"");
  const auto passes =
      ElementsAre("\"backward\"|norm|0|none||backward_fn", "\"forward\"|norm|0|none||forward_fn");
  EXPECT_THAT(described({{folder.path()}}), passes);
  EXPECT_THAT(described({{folder.path()}, folder / "tasks/norm"}), passes);
  EXPECT_THAT(described({{folder.path()}, "", folder / "tasks"}), passes);
  EXPECT_TRUE(storesLabel(casesAt(folder.path()).front()));
}

TEST_F(Readers, ASolutionGetsTheReferenceBesideIt) {
  const std::string model = "class Model(nn.Module): pass";
  const Path reference = folder.write("gpu/2_Norm/reference.py", model + " # task");
  folder.write("gpu/2_Norm/shapes.py", model);
  folder.write("gpu/2_Norm/check.py", "from reference import Model\nclass Models: pass");
  const Path fast = folder.write("gpu/2_Norm/fast.py", model);
  folder.write("gpu/2_Norm/solution_cut.py", "import");
  folder.write("alone/fast.py", model);
  folder.write("another_gpu/2_Norm/reference.py", "another");
  const std::string rest = "|2_Norm|0|none||" + model + " # task";
  EXPECT_THAT(described({{folder.path()}}), ElementsAre(model + rest, "import" + rest));
  EXPECT_THAT(described({{fast}}), ElementsAre(model + rest));
  EXPECT_THAT(described({{fast}, "", folder.path()}), ElementsAre(model + rest));
  EXPECT_TRUE(casesAt(fast).front().isCandidate && casesAt(fast).front().sideFile);

  std::set digests = {must(taskDigest(reference))};
  for (const char *settings : {"gpu/2_Norm/shapes.py", "gpu/2_Norm/problem.yaml"}) {
    folder.write(settings, "changed");
    EXPECT_TRUE(digests.insert(must(taskDigest(reference))).second) << settings;
  }
}

TEST_F(Readers, AChangedTaskOrSettingIsWarnedOf) {
  const Case kernel{.taskPath = folder.write("func_forward.py", "task")};
  const std::string before = must(taskDigest(*kernel.taskPath));
  EXPECT_EQ(before, sha256("task"));
  EXPECT_EQ(changedTaskWarning(kernel, before), "");
  EXPECT_THAT(changedTaskWarning(kernel, sha256("older")), HasSubstr("func_forward.py: warning"));
  EXPECT_EQ(changedTaskWarning({}, before), "");
  folder.write("config_forward.json", "{}");
  EXPECT_NE(must(taskDigest(*kernel.taskPath)), before);
}

}  // namespace
}  // namespace cutriage
