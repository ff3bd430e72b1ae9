// Recorded output of compute-sanitizer, and a script that stands in for the tool.
#include "triage/run/sanitizer.h"

#include <gmock/gmock.h>

#include "tests/triage/harness.h"
#include "triage/diagnose/verdict.h"

namespace cutriage {
namespace {

using testing::HasSubstr;

constexpr const char *kOverrun = R"(========= COMPUTE-SANITIZER
what the kernel prints
========= Invalid __global__ read of size 4 bytes
=========     at __ldg(const float *)+0x90 in sm_32_intrinsics.hpp:134
=========     by thread (40,0,0) in block (3,0,0)
=========     Access at 0x7f0000000fa0 is out of bounds
=========     and is 1 bytes after the nearest allocation at 0x7f0000000000 of size 4,000 bytes
=========         Device Frame: cutriage_k2_0123456789abcdef::add(float *)+0x90 in cutriage_k2_.cu:12
=========         Host Frame: forward in cutriage_k2_.cu:30 [0xab50] in unit.so
=========
========= Invalid __global__ read of size 4 bytes
=========     at add(float *)+0x90 in cutriage_k2_.cu:12
=========     by thread (41,0,0) in block (3,0,0)
========= ERROR SUMMARY: 2 errors
)";

TEST(Sanitizer, GivesEachCauseAndLineOnce) {
  const std::vector<RunWitness> found = parseSanitizer("memcheck", kOverrun);
  ASSERT_EQ(found.size(), 1);
  EXPECT_EQ(found[0].cause, Cause::GlobalOutOfBounds);
  EXPECT_EQ(found[0].line, 12);
  EXPECT_EQ(found[0].message,
            "Invalid __global__ read of size 4 bytes by thread (40,0,0) in block (3,0,0) and is 1 "
            "bytes after the nearest allocation of size 4,000 bytes");

  const RunWitness race =
      parseSanitizer("racecheck",
                     "========= Error: Race reported between Write access at k()+0x70 in "
                     "cutriage_k1_.cu:8\n=========     and Read access at k()+0xc0 in "
                     "cutriage_k1_.cu:10 [16 hazards]\n")
          .at(0);
  EXPECT_EQ(race.cause, Cause::MissingBarrier);
  EXPECT_EQ(race.otherLine, 10);
  EXPECT_THAT(race.message, HasSubstr("between a write and a read"));
}

TEST(Sanitizer, ReadsWhatTheRealToolPrints) {
  const std::string text =
      must(readFile(Path(kSourceFolder) / "tests/triage/sanitizer_output.txt"));
  llvm::SmallVector<llvm::StringRef> runs;
  llvm::StringRef(text).split(runs, "### ");
  ASSERT_EQ(runs.size(), 11);
  for (const llvm::StringRef run : llvm::drop_begin(runs)) {
    const auto [heading, output] = run.split('\n');
    const auto [tool, expected] = heading.split(' ');
    std::string found;
    for (const RunWitness &witness : parseSanitizer(tool.str(), output))
      found += idOf(witness.cause) + " " + std::to_string(witness.line);
    EXPECT_EQ(found.empty() ? "clean" : found, expected);
  }
}

class Sanitized : public testing::Test {
 protected:
  Measurement runWith(const std::string &script, const Trial &trial = {.task = "task.py"}) {
    const Path tool = folder_.write("sanitizer", "#!/bin/sh\n" + script);
    std::filesystem::permissions(tool, std::filesystem::perms::owner_all);
    return runSanitizer(tool, once_, trial);
  }

  TestFolder folder_;
  Command once_;
};

TEST_F(Sanitized, IsCleanOnlyIfItRanToTheEndAndSaysSo) {
  const std::string summary = "echo '========= ERROR SUMMARY: 0 errors'\n";
  EXPECT_EQ(runWith(summary).inapplicable, "");
  EXPECT_THAT(runWith("echo '========= Error: Device not supported'\n" + summary).inapplicable,
              HasSubstr("Device not supported"));
  for (const std::string &script : {summary + "exit 1", summary + "kill -SEGV $$", std::string(),
                                    std::string("echo '========= ERROR SUMMARY: 3 errors'")})
    EXPECT_NE(runWith(script).inapplicable, "") << script;
  EXPECT_THAT(runSanitizer({}, {}, {}).inapplicable, HasSubstr("not installed"));
}

TEST_F(Sanitized, CallsTheKernelAndExplainsAFaultByItsRecord) {
  once_ = setupForTestFolders().once;
  const Path kernel = folder_.write(
      "k.py", std::string("def forward(x): print('''") + kOverrun + "''', flush=True)\n");
  const Trial trial{folder_.write("task.py", kIdentityTask), {{kernel, "k"}}};
  Label label;
  judgeRun(examine(trial, {},
                   [&](const Trial &made) {
                     if (!made.sanitizer.empty()) return runWith("shift 8; exec \"$@\"", made);
                     return Measurement{.stage = Measurement::Stage::Call, .faulted = true};
                   }),
           label);
  EXPECT_EQ(label.outcome, Outcome::DeviceFault);
  EXPECT_EQ(label.rootCause, Cause::GlobalOutOfBounds);
  EXPECT_EQ(label.evidence, Evidence::Witnessed);
  EXPECT_EQ(label.line, 12);
  EXPECT_EQ(label.witnesses.at(0).tool, "memcheck");
}

}  // namespace
}  // namespace cutriage
