// lint in a project and in a code review.
#include "lint/project/nvcc_flags.h"
#include "support/diff.h"
#include "tests/cli/harness.h"

namespace cutriage {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

class CliReview : public Cli {
 protected:
  /// "LINE severity" for each finding of the first kernel.
  std::vector<std::string> findings(const std::string &arguments) const {
    std::vector<std::string> found;
    const Json kernel = jsonLines(run("cutriage lint --format jsonl " + arguments).output).at(0);
    for (const Json &finding : kernel.at("findings"))
      found.push_back(finding.at("line").dump() + " " + finding.at("severity").get<std::string>());
    return found;
  }
};

const std::string kNoSemicolon = "__global__ void k(int *out) {\n  /* é */ *out = 1\n}";

TEST_F(CliReview, SarifHoldsRulesPlacesFixesAndUnreadFiles) {
  folder_.write("a b.cu", kNoSemicolon);
  folder_.write("empty.cu", "");
  const Finished finished = run("cutriage lint \"$PWD\" --format sarif");
  EXPECT_EQ(finished.exitCode, 2);
  const Json log = Json::parse(finished.output);
  const auto at = [&](const std::string &pointer) {
    return log.at(Json::json_pointer("/runs/0/" + pointer));
  };
  EXPECT_EQ(log.at("version"), "2.1.0");
  EXPECT_THAT(at("tool/driver/rules").dump(), HasSubstr(R"("id":"compile-error")"));
  EXPECT_EQ(at("results/0/ruleId"), "compile-error");
  EXPECT_EQ(at("results/0/locations/0/physicalLocation").dump(),
            R"({"artifactLocation":{"uri":"a%20b.cu","uriBaseId":"%SRCROOT%"},)"
            R"("region":{"startLine":2,"startColumn":19}})");
  EXPECT_EQ(at("results/0/fixes/0/artifactChanges/0/replacements/0/insertedContent/text"), ";");
  EXPECT_EQ(at("invocations/0/executionSuccessful"), false);
  EXPECT_THAT(at("invocations/0/toolExecutionNotifications/1/message").dump(), HasSubstr("empty"));
}

TEST_F(CliReview, SarifKeepsCodeFromReadingAsALinkAndKnowsEveryLineEnd) {
  folder_.write("k.cu", "\rstatic_assert(false, \"table[2](0) {0}\");\r");
  const Json sarif = Json::parse(run("cutriage lint k.cu --format sarif").output).at("runs").at(0);
  const Json &result = sarif.at("results").at(0);
  EXPECT_THAT(result.at("message").at("text").get<std::string>(),
              HasSubstr(R"(table\[2\](0) {{0}})"));
  EXPECT_EQ(result.at("/locations/0/physicalLocation/region/startLine"_json_pointer), 2);
  EXPECT_EQ(sarif.at("newlineSequences").back(), "\r");
}

TEST_F(CliReview, AnAnnotationIsOneEscapedLine) {
  folder_.write("a,b.cu", "static_assert(false, \"100%\\n::error::x\");\n");
  const Finished finished = run("cutriage lint . --format github");
  EXPECT_EQ(finished.exitCode, 1);
  EXPECT_THAT(finished.output,
              testing::MatchesRegex("::error file=a%2Cb.cu,line=1,col=[0-9]+,title=compile-error::"
                                    "[^\n]*100%25[^\n]*\n"));
}

TEST_F(CliReview, TheDiffIsWhatFixWouldDo) {
  folder_.write("a b.cu", kNoSemicolon);
  folder_.write("fixed.cu", kNoSemicolon);
  EXPECT_EQ(run("cutriage lint 'a b.cu' --diff >fixes").exitCode, 1);
  EXPECT_EQ(folder_.read("a b.cu"), kNoSemicolon);
  EXPECT_EQ(run("git apply -p0 fixes && cutriage lint fixed.cu --fix").exitCode, 0);
  EXPECT_EQ(folder_.read("a b.cu"), folder_.read("fixed.cu"));
}

TEST(UnifiedDiff, SeparatesDistantChanges) {
  EXPECT_EQ(unifiedDiff("f", "1\n2\n3\n4\n5\n6\n7\n8\n9\n", "0\n1\n2\n3\n4\n5\n6\n7\n8\n"),
            "--- f\t\n+++ f\t\n@@ -1,3 +1,4 @@\n+0\n 1\n 2\n 3\n@@ -6,4 +7,3 @@\n 6\n 7\n 8\n-9\n");
  EXPECT_EQ(unifiedDiff("f", "", "a\n"), "--- f\t\n+++ f\t\n@@ -0,0 +1,1 @@\n+a\n");
  EXPECT_EQ(unifiedDiff("f", "a\n", "a\n"), "");
}

TEST_F(CliReview, ReadsStandardInput) {
  folder_.write("text", "#include \"own.cuh\"\n" + kNoSemicolon);
  folder_.write("src/own.cuh", "");
  const std::string command = "cutriage lint - --stdin-filename src/new.cu <text";
  EXPECT_THAT(run(command).output, AllOf(HasSubstr("src/new.cu:3:"), HasSubstr("1 error")));
  EXPECT_THAT(run(command + " --fix").errors, HasSubstr("--diff prints its fixes"));
  EXPECT_THAT(run("cutriage lint - </dev/null").errors, HasSubstr("<stdin>: the file is empty"));
  EXPECT_THAT(run("cutriage lint - text").errors, HasSubstr("no other path"));
}

TEST_F(CliReview, CommentsSilenceTheRulesThatTheyName) {
  folder_.write("k.cu", R"cu(__global__ void k() {}
int main() {
  k<<<1, 2000>>>();  // NOLINT
  k<<<1, 2000>>>();  // NOLINT(shared-race, launch-*): why
  k<<<1, 2000>>>();  // NOLINT(shared-race)
  /* NOLINTNEXTLINE(launch-limits) */
  k<<<1, 2000>>>();
  k<<<1, 2000 + sizeof "// NOLINT">>>();
  // NOLINTBEGIN
  k<<<1, 2000>>>();
  // NOLINTEND
  k<<<1, 2000>>>();
}
)cu");
  EXPECT_THAT(findings("k.cu"), ElementsAre("5 error", "8 error", "12 error"));
  EXPECT_EQ(findings("k.cu --isolated").size(), 7);
}

TEST_F(CliReview, AFindingIsSilencedWhereItsFaultShowsToo) {
  // Two stores fall short, and both show in one read.
  const std::string kernel = R"cu(__global__ void k(float *out) {
  __shared__ float a[64], b[64];
  a[threadIdx.x] = 1;
  b[threadIdx.x] = 2;
  out[threadIdx.x] = a[threadIdx.x + 32]; out[threadIdx.x + 32] = b[threadIdx.x + 32];)cu";
  const std::string rest = "\n}\nint main() { float *p; cudaMalloc(&p, 256); k<<<1, 32>>>(p); }\n";
  folder_.write("k.cu", kernel + rest);
  const Json first =
      jsonLines(run("cutriage lint --format jsonl k.cu").output).at(0)["findings"][0];
  EXPECT_EQ(first.at("line"), 3);
  EXPECT_THAT(first.at("related").dump(),
              AllOf(HasSubstr(R"({"line":5,"note":"the value is read here"})"),
                    HasSubstr(R"({"line":2,"note":"a is declared here"})")));
  folder_.write("baseline.json", R"({"version": 1, "findings": [
    {"path": "k.cu", "rule": "uninitialized-read", "severity": "error", "code":
     "out[threadIdx.x] = a[threadIdx.x + 32]; out[threadIdx.x + 32] = b[threadIdx.x + 32];"}]})");
  EXPECT_THAT(findings("k.cu --baseline baseline.json"), ElementsAre());
  folder_.write("k.cu", kernel + "  // NOLINT(uninitialized-read)" + rest);
  EXPECT_THAT(findings("k.cu"), ElementsAre());
  EXPECT_THAT(findings("k.cu --isolated"), ElementsAre("3 error", "4 error"));
}

TEST_F(CliReview, TheNearestConfigSetsSeveritiesAndFlags) {
  folder_.write("p/src/k.cu", R"(#include <own.cuh>
#include "../shared.cuh"
static_assert(__CUDA_ARCH__ == 800 && TILE == 4);
int a = gone;
)");
  folder_.write("p/include/own.cuh", "");
  folder_.write("p/shared.cuh", "");
  folder_.write("p/vendor/other.cu", kUndeclared);
  folder_.write("p/.cutriage.yaml", R"(version: 1
architecture: sm_80
flags: [-Iinclude, -D, TILE=4]
exclude: [vendor/]
rules:
  compile-error: warning
)");
  EXPECT_THAT(findings("p"), ElementsAre("4 warning"));
  EXPECT_THAT(run("cutriage lint p").output, HasSubstr("1 kernel: 0 errors"));
  EXPECT_EQ(Json::parse(run("cutriage lint p/vendor --format json").output), Json::array());
  folder_.write("off.yaml", "rules: {compile-error: off}\n");
  EXPECT_THAT(findings("p/vendor --config off.yaml"), ElementsAre());
}

TEST_F(CliReview, NotesForOtherCallersAreFoldedUntilTheyAreAskedFor) {
  const std::string host = std::string(kSourceFolder) + "/tests/rules/host/";
  const std::string lint = "cutriage lint " + host + "habits.cu --task " + host + "scale.py ";
  EXPECT_THAT(
      run(lint).output,
      testing::AllOf(ContainsRegex("note: other callers could meet .*default-stream .line 16"),
                     Not(HasSubstr("[default-stream]")), HasSubstr("0 warnings")));
  EXPECT_THAT(run(lint + "--format github").output, Not(HasSubstr("title=default-stream")));
  EXPECT_THAT(
      run(lint + "-v").output,
      testing::AllOf(HasSubstr("[default-stream]"), HasSubstr("given call forward(x: float32["),
                     HasSubstr("variant call forward(x: float64[")));
  folder_.write("loud.yaml", "other-callers: warning\nrules: {default-stream: error}\n");
  EXPECT_THAT(run(lint + "--config loud.yaml").output, HasSubstr("1 error, 3 warnings"));
  folder_.write("loud.yaml", "other-callers: warning\n");
  run(lint + "--config loud.yaml --write-baseline base.json");
  EXPECT_THAT(run(lint + "--baseline base.json").output, Not(HasSubstr("note")));
}

TEST_F(CliReview, VerboseListsLaunchesBuffersAndAssumptions) {
  folder_.write("k.cu", R"(#include <cuda_runtime.h>
__global__ void fill(float *out, float value, int skip) { out[threadIdx.x] = value + skip; }
__global__ void spare(int *out) { *out = 1; }
int main() {
  float *out;
  cudaMalloc(&out, 40 * sizeof(float));
  for (int i = 0; i < 3; ++i) fill<<<1, dim3(32, 1), 16>>>(out + 2, 0.5f, -1);
  for (int i = 1; i <= 203; ++i) fill<<<i, 1>>>(out, 0, 0);
}
)");
  EXPECT_THAT(
      run("cutriage lint k.cu -v").output,
      testing::AllOf(
          HasSubstr("k.cu: given call main()\n"
                    "  launch fill on line 7: grid [1, 1, 1], block [32, 1, 1], 16 bytes of "
                    "dynamic shared memory, 3 times\n"
                    "    out = out + 8 bytes\n    value = 1056964608 (as a real, 0.5)\n"
                    "    skip = -1\n"),
          HasSubstr("160 bytes, allocated uninitialized on line 6"),
          HasSubstr("gap: 4 more launches"), HasSubstr("assuming a launch of spare")));
  const Json calls =
      jsonLines(run("cutriage lint k.cu -v --format jsonl").output).at(0).at("calls");
  EXPECT_EQ(calls.at(0).at("launches").at(0).at("block").dump(), "[32,1,1]");
}

TEST_F(CliReview, BadProjectFilesAreNamedAndKept) {
  folder_.write("k.cu", kSound);
  const std::array<const char *, 3> cases[] = {
      {"--config", "rule: {}", "bad: line 1: unknown key 'rule'"},
      {"--config", "version: 2\nnew: 1", "version 2 needs a newer cutriage"},
      {"--config", "rules: {races: off}", "there is no rule races"},
      {"--config", "rules: {shared-race: loud}", "'loud' is not error"},
      {"--config", "other-callers: loud", "'loud' is not error, warning or note"},
      {"--config", "architecture: volta", "volta is not an architecture"},
      {"--config", "flags: [-optf, gone]", "gone: cannot read"},
      {"--baseline", R"({"version": 2})", "version 2 needs a newer cutriage"},
      {"--write-baseline", "my notes", "bad: not a baseline"},
      {"-p", "[{}]", "bad: not a compilation database"},
      {"-p", "[]", "it lists no CUDA file"},
  };
  for (const auto &[flag, text, message] : cases) {
    folder_.write("bad", text);
    const Finished finished = run("cutriage lint k.cu " + std::string(flag) + " bad");
    EXPECT_EQ(finished.exitCode, 2) << text;
    EXPECT_THAT(finished.errors, HasSubstr(message));
    EXPECT_EQ(folder_.read("bad"), text);
  }
}

TEST_F(CliReview, ABaselineAcceptsOldFindingsWhereverTheyMove) {
  folder_.write("a.cu", "int a = gone;\n");
  folder_.write("b.cu", kUndeclared);
  EXPECT_EQ(run("cutriage lint . --write-baseline base.json").exitCode, 0);
  EXPECT_EQ(run("cutriage lint a.cu --write-baseline base.json").exitCode, 0);
  EXPECT_THAT(run("cutriage lint . --baseline base.json").output,
              HasSubstr("0 errors, 0 warnings, 2 suppressed"));

  // Version 1 as it was released.
  folder_.write("old/base.json", R"({"version": 1, "findings": [
      {"path": "../a.cu", "rule": "compile-error", "severity": "error", "code": "int a = gone;"}]})");
  folder_.write("a.cu", "\n  int a  = gone;\nint a = gone;\n");
  for (const std::string file : {"base.json", "old/base.json"})
    EXPECT_THAT(findings("a.cu --baseline " + file), ElementsAre("3 note"));
}

TEST_F(CliReview, FlagsComeFromTheCompileCommandsOrTheCommandLine) {
  folder_.write("src/k.cu",
                "#include <own.cuh>\nstatic_assert(TILE == 4 && __CUDA_ARCH__ == 860);");
  folder_.write("src/unlisted.cu", folder_.read("src/k.cu"));
  folder_.write("my include/own.cuh", "");
  folder_.write("build/includes.rsp", "-I\"../my include\"\n");
  folder_.write("build/compile_commands.json", R"([
    {"directory": ".", "file": "../other.cu", "arguments": ["nvcc", "-DTILE=8"]},
    {"directory": ".", "file": "../src/k.cu", "command":
     "nvcc -DTILE=4 --options-file includes.rsp -gencode arch=compute_86,code=sm_86 -c ../src/k.cu"}])");
  EXPECT_EQ(run("cutriage lint src").exitCode, 1);
  EXPECT_EQ(run("cutriage lint src -p build").exitCode, 0);
  EXPECT_EQ(run("cutriage lint -I 'my include' -DTILE=4 --arch sm_86 src").exitCode, 0);
}

TEST(NvccFlags, TakesOnlyWhatChangesTheMeaning) {
  BuildFlags flags;
  must(addNvccFlags(flags,
                    {"-O3", "-I", "a,b", "-isystem=/c", "--define-macro", "X=1", "-UY", "-Xptxas",
                     "-Dno", "-Xcompiler=-fPIC,-DZ", "-std=c++20", "-include", "d/e.h", "-rdc=true",
                     "--generate-code=arch=compute_90a,code=[sm_90a]", "-arch", "sm_75"},
                    "/p"));
  EXPECT_THAT(flags.preprocessor,
              ElementsAre("-I/p/a", "-I/p/b", "-isystem/c", "-DX=1", "-UY", "-DZ", "-idirafter/p/d",
                          "-include/p/d/e.h", "-D__CUDACC_RDC__"));
  EXPECT_EQ(flags.architecture, "sm_90a");
  EXPECT_EQ(flags.standard, "c++20");
}

TEST(NvccFlags, ReadsListsAndRepeatedOptionsAsNvccDoes) {
  const TestFolder folder;
  folder.write("one", "-rdc true -G");
  folder.write("two", "-rdc=false");
  const auto flagsOf = [&](const char *compiler) {
    const Json entry = {{"directory", "."},
                        {"file", "k.cu"},
                        {"arguments",
                         {compiler, R"(-DA=1\,2,B="c,d")", "-optf", "one,two", "-arch=lto_75",
                          "-gencode", "code=sm_86,arch=compute_80"}}};
    const Path database = folder.write("compile_commands.json", Json::array({entry}).dump());
    return must(must(CompileCommands::load(database)).flagsOf(folder / "k.cu"));
  };
  EXPECT_THAT(flagsOf("nvcc").preprocessor,
              ElementsAre("-DA=1,2", R"(-DB="c,d")", "-D__CUDACC_DEBUG__"));
  EXPECT_EQ(flagsOf("nvcc").architecture, "sm_80");
  EXPECT_EQ(flagsOf("clang++").preprocessor.front(), R"(-DA=1\,2,B="c,d")");
}

TEST_F(CliReview, StaticSharedMemoryIsLimitedByTheArchitecture) {
  folder_.write("k.cu", R"(__global__ void k(int *out) {
  __shared__ int tile[40000];
  tile[0] = 1;
  *out = tile[0];
}
void run(int *out) { k<<<1, 1>>>(out); })");
  EXPECT_EQ(run("cutriage lint k.cu --arch sm_90a").exitCode, 0);
  EXPECT_THAT(run("cutriage lint k.cu --arch sm_120a").output, HasSubstr("the limit is 101376"));
}

TEST_F(CliReview, CompletionOffersCommandsFlagsAndChoices) {
  folder_.write("complete", R"sh(eval "$(cutriage completion bash)"
COMP_WORDS=(cutriage "$@") COMP_CWORD=$#; _cutriage; echo "${COMPREPLY[*]}")sh");
  EXPECT_EQ(run("bash complete li").output, "lint\n");
  EXPECT_EQ(run("bash complete lint k.cu --req").output, "--require-complete\n");
  EXPECT_EQ(run("bash complete lint --format js").output, "json jsonl\n");
  EXPECT_EQ(run("bash complete explain shared-r").output, "shared-race\n");
  EXPECT_THAT(run("cutriage completion fish").output, HasSubstr("-s j -l jobs -r"));
}

}  // namespace
}  // namespace cutriage
