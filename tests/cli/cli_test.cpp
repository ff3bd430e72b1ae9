#include "corpus/info.h"
#include "label/label.h"
#include "support/toolchain.h"
#include "tests/cli/harness.h"

namespace cutriage {
namespace {

namespace fs = std::filesystem;
using namespace std::string_literals;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

using CliUsage = Cli;
using CliLint = Cli;
using CliTriage = Cli;

TEST_F(CliUsage, BadUsageSaysWhatIsWrong) {
  folder_.write("k.cu", kSound);
  const std::pair<std::string, const char *> cases[] = {
      {"", "Usage"},
      {"frobnicate", "frobnicate"},
      {"lint", "PATH"},
      {"lint k.cu --format xml", "xml"},
      {"lint k.cu --jobs 0", "--jobs"},
      {"lint k.cu --task a --tasks b", "excludes"},
      {"lint k.cu --task ''", "--task"},
      {"lint k.cu --task gone.py", "gone.py: cannot read"},
      {"lint gone.cu", "gone.cu: cannot read"},
      {"triage k.cu --tasks gone", "gone: not a folder of tasks"},
      {"report gone", "gone: cannot read"},
      {"report k.cu -o no/report.txt", "no/report.txt: cannot write"},
      {"explain sync.deadlock >/dev/full", "cannot write the results"},
      {"explain nothing-known", "nothing-known"},
  };
  for (const auto &[arguments, message] : cases) {
    const Finished finished = run("cutriage " + arguments);
    EXPECT_EQ(finished.exitCode, 2) << arguments;
    EXPECT_EQ(finished.output, "") << arguments;
    EXPECT_THAT(finished.errors, HasSubstr(message)) << arguments;
  }
}

TEST_F(CliUsage, AnIdleTimeMustBeANumber) {
  const Finished finished = run("CUTRIAGE_IDLE_SECONDS=1m cutriage explain build.syntax");
  EXPECT_EQ(finished.exitCode, 2);
  EXPECT_THAT(finished.errors, HasSubstr("CUTRIAGE_IDLE_SECONDS must be a whole number"));
}

TEST_F(CliUsage, HelpVersionAndExplain) {
  EXPECT_THAT(run("cutriage lint --help").output, HasSubstr("--require-complete"));
  EXPECT_EQ(run("cutriage --version").output, "cutriage "s + toolVersion() + "\n");
  const Finished finished = run("cutriage explain build.syntax");
  EXPECT_EQ(finished.exitCode, 0);
  EXPECT_THAT(finished.output,
              AllOf(HasSubstr("compile-error"), HasSubstr("Write plain CUDA C++")));
  for (const char *command : {"", "accept", "completion", "doctor", "explain", "export", "lint",
                              "lsp", "mcp", "report", "serve", "triage"})
    EXPECT_THAT(run("cutriage "s + command + " --help").output, HasSubstr("Examples:\n  # "))
        << command;
}

TEST_F(CliUsage, DoctorSaysWhatIsThereAndHowToGetTheRest) {
  const Finished ready = run("cutriage doctor");
  EXPECT_EQ(ready.exitCode, 0) << ready.output;
  EXPECT_THAT(ready.output, AllOf(HasSubstr(must(findCudaToolkit()).version),
                                  HasSubstr(must(findPyTorch()).version)));

  const std::string bare =
      std::string("CUDA_HOME=/none CUTRIAGE_PYTHON=no-python PATH=/none ") + kBinary;
  const Finished lacking = run(bare + " doctor");
  EXPECT_EQ(lacking.exitCode, 2);
  EXPECT_THAT(lacking.output, AllOf(HasSubstr("missing  CUDA toolkit"),
                                    HasSubstr("apt install g++"), HasSubstr("pip install torch")));
  folder_.write("k.cu", kSound);
  for (const char *command : {" lint k.cu", " triage k.cu"}) {
    const Finished finished = run(bare + command);
    EXPECT_EQ(finished.exitCode, 2);
    EXPECT_THAT(finished.errors, HasSubstr(" found: "));
  }
}

TEST_F(CliUsage, TheBinaryNeedsNoSharedClang) {
  EXPECT_THAT(run(std::string("ldd ") + kBinary).output,
              AllOf(HasSubstr("libc.so"),
                    Not(testing::ContainsRegex("lib(LLVM|clang|z3|xml2|edit|tinfo)"))));
}

TEST_F(CliUsage, ReportAddsUpTheLabelsThatStillHold) {
  const Label label{.outcome = Outcome::DeviceFault,
                    .rootCause = Cause::GlobalOutOfBounds,
                    .evidence = Evidence::Witnessed,
                    .sourceSha256 = sha256(kSound)};
  const std::string place = "set/level_1/1_Fill/compilation_error/";
  must(writeLabel(folder_ / addKernel(place + "labelled", kSound), labelToJson(label)));
  must(writeLabel(folder_ / addKernel(place + "edited", kSound + "\n"), labelToJson(label)));
  addKernel(place + "new", kSound);
  addKernel(place + "broken", kSound, "{");
  addKernel(place + "odd", kSound, R"({"triage": {"schema": 1}})");

  const Finished finished = run("cutriage report set");
  EXPECT_EQ(finished.exitCode, 2);
  EXPECT_THAT(finished.errors, AllOf(HasSubstr("broken_info.json: not valid JSON"),
                                     HasSubstr("odd_info.json: not a label")));
  EXPECT_THAT(finished.output,
              AllOf(HasSubstr("5 kernels: 1 labelled, 3 with no label, 1 changed since"),
                    HasSubstr("memory.global-out-of-bounds"), HasSubstr("wrong folder: 1 of 1"),
                    HasSubstr("compilation_error -> device_fault")));
  EXPECT_EQ(run("cutriage report set -o report.txt").output, "");
  EXPECT_EQ(folder_.read("report.txt"), finished.output);
}

TEST_F(CliLint, TheExitStatusFollowsTheFindings) {
  folder_.write("sound.cu", kSound);
  folder_.write("bad one.cu", kUndeclared);
  EXPECT_EQ(run("cutriage lint sound.cu --require-complete").exitCode, 0);
  const Finished finished = run("cutriage lint .");
  EXPECT_EQ(finished.exitCode, 1);
  EXPECT_THAT(finished.output,
              AllOf(HasSubstr("bad one.cu:2:38: error: "), HasSubstr("*out = gone;"),
                    HasSubstr("2 kernels: 1 error"), Not(HasSubstr("\x1b"))));
}

TEST_F(CliLint, RequireCompleteRefusesAPartialAnalysis) {
  folder_.write(
      "k.cu",
      "#include <cuda_runtime.h>\n#include <cstdlib>\n"
      "__global__ void k(int *p) { asm volatile(\"pmevent 1;\" : : \"l\"(p) : \"memory\"); }\n"
      "int main(int, char **argv) { k<<<atoi(argv[1]), 1>>>(nullptr); }\n");
  EXPECT_EQ(run("cutriage lint k.cu").exitCode, 0);
  const Finished finished = run("cutriage lint k.cu --require-complete");
  EXPECT_EQ(finished.exitCode, 1);
  EXPECT_THAT(finished.output, HasSubstr("the analysis is not complete"));
}

TEST_F(CliLint, ColourIsForATerminal) {
  folder_.write("k.cu", kUndeclared);
  const std::string inTerminal = "script --quiet --command 'cutriage lint k.cu' /dev/null";
  EXPECT_THAT(run(inTerminal).output, HasSubstr("\x1b[1;31merror"));
  EXPECT_THAT(run("NO_COLOR=1 " + inTerminal).output, HasSubstr(": error: "));
}

TEST_F(CliLint, BadFilesAreNamedAndTheRestIsLintedInOrder) {
  folder_.write("1.cu", "");
  folder_.write("2.cu", kSound.substr(0, 70));
  folder_.write("3.cu",
                "\x7F"
                "ELF\0\0"s);
  folder_.write("4.cu", "\xEF\xBB\xBF// caf\xE9\r\n" + kSound);
  fs::create_symlink("nowhere", folder_ / "10.cu");

  const Finished finished = run("cutriage lint . --jobs 3 --format jsonl");
  EXPECT_EQ(finished.exitCode, 2);
  EXPECT_THAT(finished.errors,
              AllOf(HasSubstr("1.cu: the file is empty"), HasSubstr("3.cu: the file is binary"),
                    HasSubstr("10.cu: cannot read")));
  const std::vector<Json> lines = jsonLines(finished.output);
  ASSERT_EQ(lines.size(), 5);
  EXPECT_EQ(lines[0].at("analysis"), "none");
  EXPECT_EQ(lines[1].at("findings").at(0).at("cause"), "build.truncated-source");
  EXPECT_EQ(dumpJson(lines[3]),
            R"({"path":"./4.cu","compiles":true,"analysis":"complete","findings":[]})");
  EXPECT_EQ(Json::parse(run("cutriage lint . --jobs 1 --format json").output), Json(lines));
  EXPECT_THAT(run("cutriage lint .").output, HasSubstr("3 not linted"));
}

TEST_F(CliLint, AMissingOrBrokenTaskIsNamed) {
  addKernel("set/level_1/1_Gone/functional_error/k", kSound);
  addKernel("set/level_1/2_Broken/functional_error/k", kSound);
  folder_.write("tasks/2_Broken.py", "def (");
  const Finished finished = run("cutriage lint set --tasks tasks --format jsonl");
  EXPECT_EQ(finished.exitCode, 2);
  EXPECT_THAT(finished.errors, AllOf(HasSubstr("no task 1_Gone.py"), HasSubstr("2_Broken.py")));
  EXPECT_EQ(jsonLines(finished.output).size(), 2);
}

TEST_F(CliLint, FixRewritesTheFileAndReportsWhatRemains) {
  const std::string head =
      "#include <cuda_runtime.h>\r\n__global__ void k(int *out) {\r\n  *out = 1";
  folder_.write("k.cu", head + "\r\n}\r\n");
  fs::permissions(folder_ / "k.cu", fs::perms::owner_read);
  EXPECT_THAT(run(unprivileged() + "cutriage lint k.cu --fix").errors,
              HasSubstr("k.cu: cannot write"));

  fs::permissions(folder_ / "k.cu", fs::perms::owner_all);
  const Finished finished = run("cutriage lint k.cu --fix");
  EXPECT_EQ(finished.exitCode, 0);
  EXPECT_THAT(finished.output, HasSubstr("1 fixed"));
  EXPECT_EQ(folder_.read("k.cu"), head + ";\r\n}\r\n");
}

TEST_F(CliTriage, ATerminalGetsAProgressBar) {
  folder_.write("k.cu", kSound);
  // It holds the run until the bar has been drawn.
  folder_.write("python", "#!/bin/sh\nuntil grep -q 0/1 screen; do sleep 0.1; done; exit 1\n");
  fs::permissions(folder_ / "python", fs::perms::owner_all);
  EXPECT_THAT(
      run("CUTRIAGE_PYTHON=./python script --quiet --flush --command 'cutriage triage k.cu' screen")
          .output,
      HasSubstr("so far\r\x1b[K"));
}

TEST_F(CliTriage, StoresLabelsOnceAndKeepsEveryOtherByte) {
  const std::string info = addKernel("k", kUndeclared);
  const std::string command = "cutriage triage . --device none --timeout 5 --format jsonl";
  const Finished dry = run(command + " --dry-run");
  EXPECT_EQ(folder_.read(info), kInfo);

  EXPECT_EQ(run(command).output, dry.output);
  EXPECT_THAT(folder_.read(info), testing::StartsWith(kInfo.substr(0, kInfo.size() - 2) + ",\n"));
  Json printed = jsonLines(dry.output).at(0);
  EXPECT_EQ(printed.at("outcome"), "compile_error");
  EXPECT_EQ(printed.at("root_cause"), "build.undeclared-name");
  EXPECT_EQ(printed.erase("path"), 1);
  EXPECT_EQ(Json::parse(must(readInfo(folder_ / info)).label), printed);

  const std::string stamp = fileStamp(folder_ / info);
  const Finished again = run(command);
  EXPECT_EQ(again.output, dry.output);
  EXPECT_THAT(again.errors, HasSubstr("1 already current"));
  EXPECT_EQ(fileStamp(folder_ / info), stamp);
  EXPECT_THAT(run("cutriage report .").output, HasSubstr("1 kernel: 1 labelled\n"));

  folder_.write("k.cu", kUndeclared.substr(0, 60));
  EXPECT_THAT(run("cutriage triage . --device none").output,
              HasSubstr("compile_error, build.truncated-source"));
}

TEST_F(CliTriage, BadInputIsNamedAndNothingIsDamaged) {
  const std::string place = "set/level_1/1_Gone/compilation_error/";
  const std::string locked = "set/level_1/1_Gone/functional_error";
  addKernel(place + "1_empty", "");
  addKernel(place + "2_binary", "\0\1"s);
  const std::string broken = addKernel(place + "3_broken", kUndeclared, kInfo.substr(0, 20));
  const Path missing = folder_ / addKernel(place + "4_missing", kUndeclared);
  fs::remove(missing);
  const std::string good = addKernel(place + "5_good", kUndeclared);
  const std::string unwritable = addKernel(locked + "/6_locked", kUndeclared);
  folder_.write("set/plain.cu", kUndeclared);
  folder_.write("tasks/other.py", "");

  fs::permissions(folder_ / locked, fs::perms(0555));
  const Finished finished =
      run(unprivileged() + "cutriage triage set --tasks tasks --device none --format jsonl");
  fs::permissions(folder_ / locked, fs::perms(0755));

  EXPECT_EQ(finished.exitCode, 2);
  for (const char *message :
       {"1_empty.cu: the file is empty", "2_binary.cu: the file is binary",
        "3_broken_info.json: not valid JSON", "4_missing_info.json: cannot read: No such file",
        "no task 1_Gone.py", "6_locked_info.json: cannot write in its folder: Permission denied"})
    EXPECT_THAT(finished.errors, HasSubstr(message));
  EXPECT_EQ(jsonLines(finished.output).size(), 7);
  EXPECT_EQ(folder_.read(broken), kInfo.substr(0, 20));
  EXPECT_EQ(folder_.read(unwritable), kInfo);
  EXPECT_FALSE(fs::exists(missing));
  EXPECT_FALSE(fs::exists(folder_ / "set/plain_info.json"));
  EXPECT_THAT(folder_.read(good), HasSubstr("build.undeclared-name"));
}

}  // namespace
}  // namespace cutriage
