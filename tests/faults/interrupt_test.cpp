// A run that is interrupted prints what it knows.
#include <sys/wait.h>

#include <csignal>
#include <nlohmann/json.hpp>

#include "support/json.h"
#include "tests/faults/harness.h"

namespace cutriage {
namespace {

class Interrupts : public Disturbed {
 protected:
  /// What is printed on the signal, where the first of two kernels never ends.
  std::string outputAfter(int signal, Arguments arguments, const char *second,
                          const std::function<bool()> &isDone) {
    folder_.write("corpus/1.cu", kEndlessCompile);
    folder_.write("corpus/2.cu", second);
    folder_.write("corpus/2_info.json", "{}");
    arguments.insert(arguments.end(), {corpus_, "--jobs=2"});
    // A shell starts a job in the background with Ctrl-C ignored.
    std::signal(SIGINT, SIG_DFL);
    const Child child = start(arguments);
    EXPECT_TRUE(eventually(isDone));
    EXPECT_THAT(folder_.read("output"), testing::Not(testing::HasSubstr("2.cu")));
    ::kill(child.id, signal);
    EXPECT_EQ(WTERMSIG(await(child)), signal);
    EXPECT_TRUE(eventually([&] { return processes().empty(); }));
    return folder_.read("output");
  }

  Json lintedAfter(int signal, const std::string &format) {
    // The fix shows that the second kernel is done, and its result follows at once.
    return Json::parse(
        outputAfter(signal, {"lint", "--fix", "--format", format}, "int count = 1\n", [&] {
          if (!llvm::StringRef(folder_.read("corpus/2.cu")).contains(';')) return false;
          std::this_thread::sleep_for(std::chrono::seconds(1));
          return true;
        }));
  }
};

TEST_F(Interrupts, LintEndsItsListWithTheResultsThatWereHeldBack) {
  const Json results = lintedAfter(SIGINT, "json");
  ASSERT_EQ(results.size(), 1);
  EXPECT_EQ(results[0]["path"], (corpus_ / "2.cu").string());
  EXPECT_EQ(lintedAfter(SIGTERM, "sarif")["runs"][0]["invocations"][0]["executionSuccessful"],
            false);
}

TEST_F(Interrupts, TriagePrintsEveryLabelThatItStored) {
  const std::string output =
      outputAfter(SIGTERM, {"triage", "--device=cpu", "--format=jsonl"}, "",
                  [&] { return folder_.read("corpus/2_info.json") != "{}"; });
  EXPECT_EQ(Json::parse(output)["outcome"], "not_run");
}

}  // namespace
}  // namespace cutriage
