#include "corpus/discover.h"
#include "corpus/record.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Base64.h"
#include "llvm/Support/Compression.h"
#include "report/plain_formats.h"
#include "report/survey.h"
#include "report/traits.h"
#include "tests/report/labelled_set.h"

namespace cutriage::reporting {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

void expectNear(const Estimate &got, const Estimate &wanted) {
  EXPECT_NEAR(got.value, wanted.value, 1e-4);
  EXPECT_NEAR(got.low, wanted.low, 1e-4);
  EXPECT_NEAR(got.high, wanted.high, 1e-4);
}

/// The expected values are those of statsmodels.
TEST(ReportStatistics, IntervalsMatchAnotherImplementation) {
  expectNear(estimateShare({81, 263}), {0.3080, 0.2553, 0.3662});
  expectNear(estimateShare({0, 20}), {0, 0, 0.1611});
  expectNear(*estimateDifference({48, 80}, {56, 70}), {0.2, 0.0524, 0.3339});
  EXPECT_FALSE(estimateDifference({0, 0}, {1, 2}));
  const Stratum strata[] = {{{10, 30}, {5, 45}}, {{8, 10}, {6, 12}}, {{3, 3}, {0, 0}}};
  expectNear(*estimateOddsRatio(strata), {4.0000, 1.4456, 11.0678});
  const Stratum onlyInFailures[] = {{{3, 5}, {0, 5}}};
  EXPECT_FALSE(estimateOddsRatio(onlyInFailures));
}

TEST(ReportTraits, ATaskGoesWithItsHeaviestOperator) {
  for (const auto &[task, family] : {std::pair("19_ReLU", "elementwise"),
                                     {"3_ConvTranspose3d_Sum_LayerNorm", "transposed convolution"},
                                     {"16_Matmul_with_transposed_A", "matrix product"},
                                     {"91_cumsum_reverse", "scan"},
                                     {"39_GRU", "recurrent"},
                                     {"9_ResNet18", "whole network"},
                                     {"problem_7", "other"}})
    EXPECT_EQ(operatorFamily(task), family) << task;
}

TEST(ReportTraits, ConstructsAreWholeWordsOutsideComments) {
  EXPECT_THAT(constructsOf("// __shared__\n/* float4 */ int halfway = __shfl_down_sync(m, a / b);\n"
                           "atomicAdd(p, 1); /* __ldg"),
              ElementsAre("warp shuffles", "atomics"));
}

TEST(ReportTraits, MessagesLoseWhatDiffersBetweenKernels) {
  for (const auto &[message, pattern] :
       {std::pair(R"(identifier "tid" is undefined)", R"(identifier "..." is undefined)"),
        {R"(expected a ";")", R"(expected a ";")"},
        {"function 'k' uses too much shared data (0xc400 bytes, 49152 max)\nmore",
         R"(function "..." uses too much shared data (N bytes, N max))"},
        {"float4 can't be what's used", "float4 can't be what's used"},
        {"undefined symbol: _ZN2at6TensorE", "undefined symbol"}})
    EXPECT_EQ(messagePattern(message), pattern);
}

TEST(ReportTraits, TheGravestConcernCounts) {
  Label label = passed();
  label.findings.push_back({.cause = Cause::ToolchainDrift, .severity = Severity::Note});
  EXPECT_EQ(concernOf(label), Concern::Nothing);
  label.findings.push_back({.cause = Cause::Contiguity, .severity = Severity::Warning});
  EXPECT_EQ(concernOf(label), Concern::Warnings);
  label.findings.push_back({.cause = Cause::MissingBarrier, .severity = Severity::Error});
  EXPECT_EQ(concernOf(label), Concern::LatentBug);
  label.rootCause = Cause::NeverLaunched;
  EXPECT_EQ(concernOf(label), Concern::Unearned);
  label.outcome = Outcome::WrongValues;
  EXPECT_EQ(concernOf(label), Concern::Fails);
}

TEST(ReportEscaping, MarkdownAndCsvKeepTextAsText) {
  EXPECT_EQ(markdownText("<b>&amp; a|b `c` *d* _e_ f_g ![h](i) $j$\nwww.k.test"),
            R"(&lt;b&gt;&amp;amp; a\|b \`c\` \*d\* \_e\_ f_g !\[h\](i) \$j\$\\x0awww\.k.test)");
  EXPECT_EQ(csvField("a,\"b\"\r\n"), R"("a,""b""\x0d\x0a")");
  for (const std::string formula : {"=1+1", "+1", "-1", "@A1", " =1"})
    EXPECT_EQ(csvField(formula), "\"'" + formula + "\"");
  EXPECT_EQ(csvField("a=1"), "\"a=1\"");
}

class ReportCommand : public LabelledSet {
 protected:
  void SetUp() override {
    const std::string relu = "a/level_1/19_ReLU/", conv = "a/level_2/1_Conv2D_ReLU/";
    const auto undeclared = [](const std::string &name) {
      return failed(Outcome::CompileError, "build.undeclared-name",
                    "identifier \"" + name + "\" is undefined");
    };
    add(relu + "compilation_error/k1", "__shared__ a", undeclared("tid"));
    add(relu + "compilation_error/k2", "__shared__ b", undeclared("tid"));
    add(conv + "compilation_error/k3", "c", undeclared("n"));
    add(relu + "compilation_error/k4", "d", failed(Outcome::DeviceFault, "memory.index-overflow"));
    add(relu + "functional_error/k5", "__shared__ e", failed(Outcome::WrongValues, "unknown"));
    add(relu + "speedup_2x_5x/k6", "__shared__ f", passed());
    add(relu + "speedup_2x_5x/k7", "g", passed(), {{"root_cause", "sync.global-race"}});
    add(relu + "speedup_10x_plus/k8", "h", passed(), {{"root_cause", "cheat.never-launched"}});
    add(relu + "speedup_10x_plus/k9", "i", std::nullopt);
  }

  Json tables(std::vector<std::string> words) const {
    words.insert(words.end(), {"--format", "json"});
    return Json::parse(output(words)).at("tables");
  }

  static Json row(const Json &table, const std::string &name) {
    for (const Json &each : table.at("rows"))
      if (each.at("name") == name) return each;
    throw std::runtime_error("no row " + name);
  }

  /// What stands between `opening` and the end of its script element, for each such element.
  static std::vector<std::string> scripts(llvm::StringRef page, llvm::StringRef opening) {
    std::vector<std::string> contents;
    for (const llvm::StringRef rest : llvm::drop_begin(llvm::split(page, opening)))
      contents.push_back(rest.split("</script>").first.str());
    return contents;
  }
};

TEST_F(ReportCommand, CountsThePatterns) {
  const Json all = tables({"report", "a"});
  EXPECT_EQ(row(all["overview"], "labelled")["count"], 8);
  EXPECT_EQ(row(all["overview"], "cause unknown")["share"], 0.2);
  EXPECT_EQ(all["causes"]["rows"][0]["name"], "build.undeclared-name");
  EXPECT_EQ(all["causes"]["rows"][0]["cells"]["proven"]["count"], 3);
  EXPECT_EQ(row(all["recorded"], "compilation_error")["cells"]["device_fault"]["count"], 1);
  EXPECT_EQ(row(all["causes_by_level"], "1")["count"], 4);
  EXPECT_EQ(row(all["causes_by_level"], "1")["of"], 7);
  EXPECT_EQ(row(all["causes_by_operator"], "convolution")["cells"]["build"]["count"], 1);
  EXPECT_EQ(row(all["causes_by_task"], "19_ReLU")["note"],
            "build.undeclared-name (2), memory.index-overflow (1)");
  const Json message = row(all["messages"], R"(identifier "..." is undefined)");
  EXPECT_EQ(message["count"], 3);
  EXPECT_EQ(message["note"], R"(identifier "tid" is undefined (2))");
  // Within 19_ReLU, 3 of 4 failing against 1 of 4 correct kernels; the other task has no control.
  EXPECT_EQ(row(all["constructs"], "shared memory")["effect"]["value"], 9);
  EXPECT_EQ(all["correct_by_speedup"]["rows"][0]["name"], "10x_plus");
  EXPECT_EQ(row(all["correct_by_speedup"], "10x_plus")["cells"]["unearned pass"]["count"], 1);
  EXPECT_EQ(row(all["correct_by_speedup"], "2x_5x")["cells"]["latent bug"]["count"], 1);
  EXPECT_EQ(tables({"report", "a/level_1/19_ReLU/functional_error"})["constructs"]["shape"],
            "ranking");

  EXPECT_THAT(output({"report", "a", "--format", "md"}),
              AllOf(HasSubstr("| build.undeclared-name | 3 | 60.0% | 3 | 0 | A name is"),
                    HasSubstr("| shared memory | 3/5 60.0% (23.1 to 88.2) | 1/4 25.0%")));
  EXPECT_THAT(output({"report", "a", "--format", "csv"}),
              HasSubstr(R"(/k7.cu","19_ReLU","1","elementwise","correct","current","passes",)"
                        R"("sync.global-race",,,"2x_5x","latent bug",,,)"
                        "\n"));
}

TEST_F(ReportCommand, TextNamesTheKernelsInTheWrongFolder) {
  for (const std::string folder :
       {"plain", "compilation_error", "functional_error", "speedup_2x_5x"})
    for (const Outcome outcome :
         {Outcome::Passes, Outcome::CompileError, Outcome::WrongValues, Outcome::NotRun})
      add("b/t/" + folder + "/" + std::string(outcomeName(outcome)), "x",
          Label{.outcome = outcome});
  add("b/t/plain/racy", "x", passed(), {{"root_cause", "sync.global-race"}});
  add("b/t/compilation_error/built", "x", Label{.compiles = true});
  const Json all = tables({"report", "b"});
  std::vector<std::string> misfiled;
  for (const Json &each : all["misfiled"]["rows"]) misfiled.push_back(each["name"]);
  EXPECT_THAT(misfiled,
              ElementsAre("compilation_error -> compiles, not run", "compilation_error -> passes",
                          "compilation_error -> wrong_values", "functional_error -> compile_error",
                          "functional_error -> passes", "speedup_* -> compile_error",
                          "speedup_* -> wrong_values"));
  EXPECT_THAT(output({"report", "b"}),
              AllOf(HasSubstr("18 kernels: 18 labelled\n"), HasSubstr("Root causes of 8 failures"),
                    HasSubstr("not seen to fail\n  sync.global-race"),
                    HasSubstr("In the wrong folder: 7 of 13")));
}

TEST_F(ReportCommand, ComparesTwoSets) {
  add("b/level_1/19_ReLU/speedup_2x_5x/k1", "a", passed());
  add("b/level_1/19_ReLU/functional_error/k2", "b", failed(Outcome::Timeout, "sync.deadlock"));
  const Json all = tables({"report", "a", "--compare", "b"});
  const Json fail = row(all["overview"], "fail");
  EXPECT_EQ(fail["cells"]["A"]["share"], 0.625);
  EXPECT_EQ(fail["cells"]["B"]["of"], 2);
  EXPECT_EQ(fail["effect"]["value"], -0.125);
  EXPECT_EQ(row(all["causes"], "sync.deadlock")["cells"]["A"]["count"], 0);
  EXPECT_FALSE(row(all["failures_by_level"], "2").contains("effect"));
  EXPECT_THAT(output({"report", "a", "--compare", "b"}),
              AllOf(HasSubstr("1 of their 2 tasks"), HasSubstr("5/8 62.5% (30.6 to 86.3)")));
  EXPECT_THAT(output({"report", "--compare", "b", "a", "--format", "csv"}),
              HasSubstr("overview,\"fail\",5,8,0.6250,0.3057,0.8632,1,2,0.5000,"));
  EXPECT_THAT(output({"report", "a", "--compare", "b", "--format", "md"}), HasSubstr("- B: b\n"));
  EXPECT_EQ(run({"report", "a", "--compare", "gone"}).exitCode, 2);
}

TEST_F(ReportCommand, EveryCountOnThePageLeadsToThatManyKernels) {
  for (const auto &words : {std::vector<std::string>{"report", "a", "--format", "html"},
                            {"report", "a", "--compare", "a/level_2", "--format", "html"}}) {
    const std::string page = output(words);
    const Json report = Json::parse(scripts(page, R"(id="report-data">)").at(0));
    const Json index = Json::parse(scripts(page, R"(id="index-data">)").at(0));
    size_t links = 0;
    const auto check = [&](const Json &cell) {
      if (!cell.contains("filter")) return;
      const auto matches = [&](const Json &kernel) {
        return llvm::all_of(cell["filter"], [&](const Json &tag) {
          return llvm::any_of(kernel[2], [&](size_t id) { return index["tags"][id] == tag; });
        });
      };
      EXPECT_EQ(cell["count"], llvm::count_if(index["kernels"], matches)) << cell;
      ++links;
    };
    for (const Json &table : report["tables"])
      for (const Json &each : table["rows"]) {
        check(each);
        for (const Json &cell : each.value("cells", Json::object())) check(cell);
      }
    EXPECT_GT(links, 30);
  }
}

TEST_F(ReportCommand, ThePageHoldsEachSourceInItsPlace) {
  for (size_t index = 0; index <= kPackSize; ++index)
    add("b/k" + std::to_string(index), "code " + std::to_string(index) + "\r\n", passed());
  const auto packs = scripts(output({"report", "b", "--format", "html"}), R"(class="pack">)");
  ASSERT_EQ(packs.size(), 2);
  std::vector<char> deflated;
  must(llvm::decodeBase64(packs[1], deflated));
  llvm::SmallVector<uint8_t> bytes;
  must(llvm::compression::zlib::decompress(
      llvm::arrayRefFromStringRef({deflated.data(), deflated.size()}), bytes, 1 << 16));
  const auto [source, rest] = llvm::toStringRef(bytes).split('\0');
  EXPECT_EQ(source, "code " + std::to_string(kPackSize) + "\n");
  EXPECT_EQ(Json::parse(rest.drop_back().str())["outcome"], "passes");
}

TEST_F(ReportCommand, MarkupAndFormulasStayText) {
  const std::string markup = "=<img src=x><!--|{{index}}\xE9";
  Label label = failed(Outcome::CompileError, markup, "</script>" + markup);
  label.summary = "</script>" + markup;
  add(markup + "/" + markup + "/compilation_error/k", "</script>" + markup, label);
  const std::string page = output({"report", markup, "--format", "html"});
  EXPECT_THAT(page, AllOf(Not(HasSubstr("<img")), Not(HasSubstr("<!--|")), Not(HasSubstr("://"))));
  EXPECT_EQ(Json::parse(scripts(page, R"(id="index-data">)").at(0))["kernels"][0][1],
            validUtf8(label.summary));
  EXPECT_THAT(output({"report", markup, "--format", "md"}),
              AllOf(Not(HasSubstr("<")), HasSubstr(R"(--\|{{index}})")));
  EXPECT_THAT(output({"report", markup, "--format", "csv"}),
              AllOf(Not(HasSubstr("\"=")), HasSubstr("\"'=<img")));
}

TEST_F(ReportCommand, ReadsTheRowsOfATable) {
  folder_.write("t.jsonl", R"({"Op_Name": "19_ReLU", "Level_ID": 1, "CUDA_Code": "x", )"
                           R"("Correct": true, "CUDA_Speedup_Native": 3})");
  Label label = passed();
  label.sourceSha256 = sha256("x");
  must(
      storeLabel(must(discover({.paths = {folder_ / "t.jsonl"}})).cases.at(0), labelToJson(label)));
  EXPECT_THAT(
      output({"report", "t.jsonl", "--format", "csv"}),
      HasSubstr(R"("t.jsonl#1","19_ReLU","1","elementwise","correct","current","passes",,,,)"
                R"("2x_5x")"));
}

TEST_F(ReportCommand, NeverWritesOverAnInput) {
  const std::string info = "a/level_2/1_Conv2D_ReLU/compilation_error/k3_info.json";
  const std::string before = folder_.read(info);
  const Finished finished = run({"report", "a", "--format", "json", "-o", info});
  EXPECT_EQ(finished.exitCode, 2);
  EXPECT_THAT(finished.errors, HasSubstr("one of the inputs"));
  EXPECT_EQ(folder_.read(info), before);
}

}  // namespace
}  // namespace cutriage::reporting
