// Inputs past each limit of docs/limits.md, beside one that is within them.
#include "support/limits.h"

#include <nlohmann/json.hpp>
#include <sstream>

#include "analyzer/device/search.h"
#include "corpus/info.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Compiler.h"
#include "tests/faults/harness.h"

namespace cutriage {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

constexpr uint64_t kHuge = uint64_t{64} << 30;

std::string repeated(const std::string &text, size_t times) {
  std::string all;
  for (size_t time = 0; time < times; ++time) all += text;
  return all;
}

std::string nested(size_t depth) { return std::string(depth, '[') + std::string(depth, ']'); }

/// `M0` is nothing, and each further macro stands for so many of the one before.
std::string macroTower(size_t height, size_t copies) {
  std::string source = "#define M0\n";
  for (size_t level = 1; level <= height; ++level)
    source += "#define M" + std::to_string(level) +
              repeated(" M" + std::to_string(level - 1), copies) + "\n";
  return source + "M" + std::to_string(height) + "\n" + kPlainSound;
}

class Limits : public Disturbed {
 protected:
  /// With little memory and 30 s of processor time. A job of the warm process has its own limits.
  Finished capped(const Arguments &arguments, const std::string &input = "/dev/null") const {
    // A warm process that is started here would inherit the caps, and serve other tests.
    run({"lint", sound_});
    // The linker's check of a build maps PyTorch's libraries.
    const std::string kibibytes = arguments.front() == "triage" ? "3000000" : "500000";
    const std::string memory =
        LLVM_ADDRESS_SANITIZER_BUILD ? "" : "ulimit -S -d " + kibibytes + "; ";
    return runWithin(memory + ("ulimit -S -t 30; \"$@\" <" + input), arguments);
  }

  /// It takes no room on the disk.
  Path sparse(const Path &name, uint64_t size) const {
    fs::resize_file(folder_.write(name, ""), size);
    return folder_ / name;
  }

  static std::vector<Json> linesOf(const Finished &finished) {
    std::vector<Json> lines;
    for (const llvm::StringRef line : llvm::split(llvm::StringRef(finished.output).trim(), '\n'))
      lines.push_back(Json::parse(line));
    return lines;
  }

  /// Lints the source and then a sound kernel, and returns the first result.
  Json lint(const std::string &source) const {
    const std::vector<Json> lines =
        linesOf(capped({"lint", folder_.write("k.cu", source), sound_, "--format=jsonl"}));
    EXPECT_EQ(lines.at(1).at("compiles"), true);
    return lines.at(0);
  }

  const Path sound_ = folder_.write("sound.cu", kPlainSound);
};

TEST_F(Limits, OfASource) {
  const std::string largest = "//" + std::string(kMostSourceBytes - 2, 'x');
  EXPECT_EQ(lint(largest).at("compiles"), true);
  EXPECT_THAT(lint(largest + "x").at("reason"), HasSubstr("k.cu: larger than the limit of 4 MiB"));

  folder_.write("rows.jsonl", dumpJson({{"CUDA_Code", largest + "x"}}));
  const Finished finished = capped(
      {"lint", sparse("huge.cu", kHuge), sparse("huge.py", kHuge), folder_ / "rows.jsonl", sound_});
  EXPECT_EQ(finished.exitCode, 2);
  for (const std::string name : {"huge.cu", "huge.py", "rows.jsonl#1"})
    EXPECT_THAT(finished.errors, HasSubstr(name + ": larger than the limit of 4 MiB"));
  EXPECT_THAT(finished.output, HasSubstr("4 kernels: 0 errors"));

  EXPECT_THAT(capped({"lint", "-"}, "/dev/zero").errors, HasSubstr("limit of 4 MiB"));
  sparse("tasks/sound.py", kHuge);
  EXPECT_THAT(capped({"lint", sound_, "--tasks", folder_ / "tasks"}).errors,
              HasSubstr("sound.py: larger than the limit of 4 MiB"));
}

TEST_F(Limits, OfMacrosAndTemplates) {
  EXPECT_EQ(lint(macroTower(1990, 1)).at("compiles"), true);
  EXPECT_THAT(lint(macroTower(50'000, 1)).at("reason"), HasSubstr("limit of 2000 macros within"));
  EXPECT_THAT(lint(macroTower(40, 2)).at("reason"), HasSubstr("limit of 1000000 macro expansions"));
  EXPECT_THAT(lint("template <int N> struct S : S<N + 1> {};\nS<0> s;").dump(),
              HasSubstr("exceeded maximum depth of 1024"));
  EXPECT_THAT(lint("int a = " + std::string(100'000, '(') + "1;").dump(),
              HasSubstr("bracket nesting level exceeded maximum of 2048"));
}

TEST_F(Limits, KeepAKernelFromNvcc) {
  const std::vector<Json> labels =
      linesOf(capped({"triage", folder_.write("wide.cu", macroTower(40, 2)),
                      folder_.write("deep.cu", "#define D(x) x x\n" + repeated("D(", 40) + ";" +
                                                   std::string(40, ')')),
                      sparse("huge.cu", kHuge), sound_, "--device=none", "--format=jsonl"}));
  ASSERT_EQ(labels.size(), 4);
  EXPECT_THAT(labels[0].at("reason"), HasSubstr("limit of 1000000 macro expansions"));
  EXPECT_EQ(labels[1].at("reason"), "the compiler ran out of memory");
  EXPECT_EQ(labels[2].at("reason"), "larger than the limit of 4 MiB");
  EXPECT_EQ(labels[3].at("compiles"), true);
}

TEST_F(Limits, OfAnInfoJson) {
  const std::map<std::string, std::string> infos = {
      {"deep", R"({"triage": {"schema": 1, "a": )" + nested(2'000'000) + R"(, "b": 1}})"},
      {"full", R"({"text": ")" + std::string(kMostJsonBytes - 20, '[') + "\"}"},
      {"fine", R"({"a": )" + nested(2'000'000) + "}"},
      {"huge", ""}};
  for (const auto &[name, text] : infos) {
    folder_.write("set/" + name + ".cu", kPlainSound);
    folder_.write("set/" + name + "_info.json", text);
  }
  const Path huge = sparse("set/huge_info.json", kHuge);
  const Finished finished = capped({"triage", folder_ / "set", "--device=none"});
  EXPECT_THAT(finished.errors,
              AllOf(HasSubstr("deep_info.json: its label is nested deeper than the limit of 1000"),
                    HasSubstr("huge_info.json: larger than the limit of 16 MiB"),
                    HasSubstr("full_info.json: with its label it would be larger than the limit"),
                    HasSubstr("1 stored, 0 already current, 3 only printed")));
  EXPECT_EQ(fs::file_size(huge), kHuge);
  for (const std::string name : {"deep", "full"})
    EXPECT_TRUE(folder_.read("set/" + name + "_info.json") == infos.at(name));
  EXPECT_THAT(capped({"report", folder_ / "set"}).output, HasSubstr("4 kernels: 1 labelled"));
}

TEST_F(Limits, OfARowAndOfARequest) {
  const Path lines = sparse("rows.jsonl", uint64_t{600} << 20);
  std::string wide = "{";
  for (int key = 0; key < 1'000'000; ++key) wide += "\"" + std::to_string(key) + "\":1,";
  std::ofstream(lines, std::ios::app) << "\n{\"id\": " << nested(2'000'000) << "}\n"
                                      << wide << "\"CUDA_Code\": \"int a = gone;\"}\n"
                                      << R"({"source": "int a = gone;"})";
  const Finished linted = capped({"lint", lines});
  EXPECT_THAT(linted.errors, HasSubstr("line 1: larger than the limit of 16 MiB"));
  EXPECT_THAT(linted.output, HasSubstr("rows.jsonl#3:1:9: error"));

  const std::vector<Json> answers = linesOf(capped({"serve"}, "rows.jsonl"));
  ASSERT_EQ(answers.size(), 4);
  EXPECT_THAT(answers[0].dump(), HasSubstr("larger than the limit of 16 MiB"));
  EXPECT_THAT(answers[1].dump(), HasSubstr("a string or a number"));
  EXPECT_THAT(answers[2].dump(), HasSubstr("too many fields"));
  EXPECT_THAT(answers[3].dump(), HasSubstr("build.undeclared-name"));
}

TEST_F(Limits, OfTheFilesOfAProject) {
  const Path huge = sparse("huge", kHuge);
  const Path deep = folder_.write("deep", "{\"a\": " + nested(400'000) + ", \"b\": 1}");
  for (const char *flag : {"--config", "--baseline", "--compile-commands"}) {
    EXPECT_THAT(capped({"lint", sound_, flag, huge}).errors, HasSubstr("huge: larger than the"));
    EXPECT_THAT(capped({"lint", sound_, flag, deep}).errors, HasSubstr("deep: nested deeper than"));
  }
  EXPECT_THAT(
      capped({"lint", sound_, "--config", folder_.write("list", repeated("- ", 100'000))}).errors,
      HasSubstr("list: nested deeper than"));
}

TEST_F(Limits, OfOutput) {
  const Json named = lint("int a = " + std::string(1'000'000, 'x') + ";");
  EXPECT_THAT(named.dump(), AllOf(HasSubstr("undeclared"), testing::SizeIs(testing::Lt(10'000))));

  const Json many =
      lint("__global__ void k() {}\nint main() {\n" + repeated("k<<<1, 2048>>>();\n", 600) + "}\n");
  EXPECT_EQ(many.at("findings").size(), 500);
  EXPECT_EQ(many.at("reason"), "the findings pass the limit of 500");

  EXPECT_THAT(messageOf(runCommand({{programsOnPath("yes").at(0)}})),
              HasSubstr("yes: its output is larger than the limit of 64 MiB"));
}

TEST_F(Limits, OfAnalysis) {
  const Json result = lint(R"(
      __global__ void spin(unsigned *out) {
        unsigned state = threadIdx.x;
        for (long step = 0; step < 1L << 50; ++step) state = state * 1664525 + (state >> 7 ? 1 : 3);
        out[state % 32] = 1;
      }
      int main() { unsigned *out; cudaMalloc(&out, 128); spin<<<1, 1>>>(out); })");
  EXPECT_EQ(result.at("compiles"), true);
  EXPECT_THAT(result.dump(), AllOf(Not(HasSubstr("ran out of")), Not(HasSubstr("\"error\""))));

  // Forty pigeons do not fit in 39 holes, which no solver can show in a lifetime.
  device::Terms terms;
  std::vector<device::TermId> pigeons;
  device::Question question;
  for (int count = 0; count < 40; ++count) {
    question.subject = terms.variable({0, 38});
    for (const device::TermId other : pigeons)
      question.guards.push_back(
          terms.negation(terms.make(device::Term::Kind::Equal, question.subject, other)));
    pigeons.push_back(question.subject);
  }
  EXPECT_EQ(device::searchWithSolver(terms, question).verdict, device::Answer::Verdict::Undecided);
}

TEST_F(Limits, DoNotIncludeTheSizeOfACorpus) {
  constexpr size_t kRows = 20'000;
  const Path table = folder_.write("rows.jsonl", repeated("{\"CUDA_Code\": \"\"}\n", kRows));
  const Finished finished = capped({"triage", table, "--device=none", "--format=jsonl"});
  EXPECT_THAT(finished.errors, HasSubstr("20000 stored"));
  size_t row = 0;
  for (const llvm::StringRef line : llvm::split(llvm::StringRef(finished.output).trim(), '\n'))
    ASSERT_TRUE(line.contains(table.string() + "#" + std::to_string(++row) + '"')) << line.str();
  EXPECT_EQ(row, kRows);
}

TEST(ReadLine, EndsAtAnyPlaceOfItsBuffer) {
  for (const size_t size : {0, 65'534, 65'535, 65'536, 131'070}) {
    const std::string text(size, 'x');
    std::istringstream stream(llvm::join_items("", text, '\n', text, 'y'));
    std::string line;
    EXPECT_EQ(readLine(stream, line, kMiB), size);
    EXPECT_TRUE(line == text);
    EXPECT_EQ(readLine(stream, line, kMiB), size + 1);
    EXPECT_EQ(readLine(stream, line, kMiB), std::nullopt);
  }
}

}  // namespace
}  // namespace cutriage
