// Runs that are killed, interrupted or doubled.
#include <poll.h>
#include <sys/inotify.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <chrono>
#include <csignal>
#include <random>

#include "tests/faults/harness.h"

namespace cutriage {
namespace {

namespace fs = std::filesystem;
using testing::Contains;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::IsSubsetOf;
using testing::Pair;

class Kills : public Disturbed {
 protected:
  /// Kills a run after so many milliseconds (-1 for no limit), or after so many steps of writing
  /// its labels. False if it ended first.
  bool killRun(int milliseconds, unsigned steps) const {
    const Descriptor watch(::inotify_init1(IN_CLOEXEC));
    for (const Path &folder : {kernels_, corpus_ / "table"})
      ::inotify_add_watch(watch.get(), folder.c_str(), IN_CREATE | IN_MODIFY | IN_MOVED_TO);
    const Child child = start(triageCorpus());
    const Descriptor ending(static_cast<int>(::syscall(SYS_pidfd_open, child.id, 0)));
    pollfd events[] = {{ending.get(), POLLIN, 0}, {watch.get(), POLLIN, 0}};
    while (::poll(events, steps != 0 ? 2 : 1, milliseconds) > 0 && events[0].revents == 0) {
      if (--steps == 0) break;
      char skipped[sizeof(inotify_event) + 32];  // Room for just one.
      std::ignore = ::read(watch.get(), skipped, sizeof skipped);
    }
    ::kill(child.id, SIGKILL);
    return WIFSIGNALED(await(child));
  }

  /// Each file is as it was or as it will be. Returns how many temporary files there are.
  size_t expectNothingLost(const Snapshot &before, const Snapshot &after) const {
    Snapshot now = snapshot();
    for (const auto &[name, lines] : after) {
      if (!before.contains(name))
        EXPECT_THAT(now[name], IsSubsetOf(lines)) << name;
      else if (now[name] != before.at(name))
        EXPECT_EQ(now[name], lines) << name;
      now.erase(name);
    }
    EXPECT_LE(now.size(), 1) << "temporary files pile up";
    return now.size();
  }

  bool allEnd() const {
    return eventually([&] { return processes().empty(); });
  }
};

TEST_F(Kills, AtAnyPointLoseNothingAndTheResumedRunEndsAsAnUndisturbedOne) {
  constexpr unsigned kKillsBeforeResuming = 5;
  const std::string asked = environmentVariable("CUTRIAGE_TEST_KILLS");
  const unsigned wanted = asked.empty() ? 20 : std::stoul(asked);
  useOwnCache(/*sharesFrontEnd=*/true);
  const Snapshot after = undisturbed(true), before = snapshot();

  // The kills are spread over the length of a run that need not build the CPU's shim.
  const auto begin = std::chrono::steady_clock::now();
  run(triageCorpus());
  const int length = (std::chrono::steady_clock::now() - begin) / std::chrono::milliseconds(1);
  ASSERT_EQ(snapshot(), after);

  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  unsigned kills = 0, inWrites = 0, resumed = 0;
  for (; kills < wanted && !HasFailure(); ++resumed) {
    resetCorpus(true);
    for (unsigned point = 0; point < kKillsBeforeResuming && kills < wanted; ++point) {
      // A write takes too small a share of the time to be hit by chance.
      const bool killed = point < 2 ? killRun(-1, 1 + random() % 5) : killRun(random() % length, 0);
      if (!killed) break;
      SCOPED_TRACE("kill " + std::to_string(++kills));
      ASSERT_TRUE(allEnd()) << testing::PrintToString(processes());
      inWrites += expectNothingLost(before, after);
    }
    run(triageCorpus());
    EXPECT_EQ(snapshot(), after);
  }
  resetCorpus(false);
  run(triageCorpus());
  EXPECT_TRUE(eventually([&] { return fs::is_empty(scratch_); }));
  std::cout << kills << " kills, " << inWrites << " of them with a temporary file left, and "
            << resumed << " resumed runs\n";
}

TEST_F(Kills, AndCtrlCEndTheChildrenOfChildrenAndTheNextRunTidiesUp) {
  // nvcc waits for this host compiler, and the worker for a program that its kernel starts.
  fs::permissions(folder_.write("bin/gcc", "#!/bin/sh\nsleep 7771\n"), fs::perms::owner_all);
  environment_["PATH"] = (folder_ / "bin").string() + ":" + environmentVariable("PATH");
  const Path hangs =
      folder_.write("hangs.cu", doubling(64, R"(cudaDeviceSynchronize(); system("sleep 7772");)"));
  const Path builds = folder_.write("builds.cu", kPlainBroken);
  const auto allAreUp = [&] {
    const auto running = processes();
    return std::ranges::all_of(
        std::array{"sleep 7771", "sleep 7772", "--serve-emulated-device"}, [&](const char *name) {
          return testing::Value(running, Contains(Pair(testing::_, HasSubstr(name))));
        });
  };
  for (const int signal : {SIGKILL, SIGINT}) {
    // A shell starts a job in the background with Ctrl-C ignored.
    std::signal(SIGINT, SIG_DFL);
    const Child child = start({"triage", builds, hangs, "--task", task_, "--device=cpu", "--jobs=3",
                               "--builds", folder_ / "builds"});
    ASSERT_TRUE(eventually(allAreUp)) << testing::PrintToString(processes());
    // A run spares the scratch folders of one that is alive.
    const std::vector<Path> inUse(fs::directory_iterator(scratch_), {});
    run({"serve"});
    EXPECT_THAT(std::vector<Path>(fs::directory_iterator(scratch_), {}),
                testing::UnorderedElementsAreArray(inUse));

    ::kill(child.id, signal);
    EXPECT_EQ(WTERMSIG(await(child)), signal);
    EXPECT_TRUE(allEnd()) << testing::PrintToString(processes());
    EXPECT_FALSE(fs::is_empty(scratch_));
    run({"serve"});
    EXPECT_TRUE(fs::is_empty(scratch_));
  }
}

TEST_F(Kills, OfTheWarmProcessOrOfItsClientCostNoResultAndLeaveNoJob) {
  useOwnCache();
  // The warm process, and the fork for its next job.
  const auto settles = [&] {
    return eventually([&] { return processes(/*warm=*/true).size() == 2; });
  };
  const Path kernel = folder_.write("kernel.cu", kEndlessCompile);
  Child child = start({"lint", kernel});
  pid_t job = 0;
  const auto jobIsCompiling = [&] {
    return std::ranges::any_of(processes(/*warm=*/true), [&](const auto &process) {
      rlimit limit{};
      job = process.first;
      return ::prlimit(job, RLIMIT_CPU, nullptr, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
    });
  };
  ASSERT_TRUE(eventually(jobIsCompiling));
  // Its own limit would end it too.
  const rlimit none{RLIM_INFINITY, RLIM_INFINITY};
  ::prlimit(job, RLIMIT_CPU, &none, nullptr);
  ::kill(child.id, SIGKILL);
  await(child);
  ASSERT_TRUE(settles());
  const pid_t idle = processes(/*warm=*/true).begin()->first;

  folder_.write("kernel.cu", "#include \"part.h\"\n");
  folder_.write("part.h", kEndlessCompile);
  child = start({"lint", kernel, "--format=jsonl"});
  ASSERT_TRUE(eventually(jobIsCompiling));
  ASSERT_TRUE(processes(/*warm=*/true).contains(idle));
  // The second try will find a kernel that ends.
  const auto victims = processes(/*warm=*/true);
  for (const auto &[id, line] : victims) ::kill(id, SIGSTOP);
  folder_.write("part.h", kPlainSound);
  for (const auto &[id, line] : victims) ::kill(id, SIGKILL);
  EXPECT_EQ(await(child), 0);
  EXPECT_THAT(folder_.read("output"), HasSubstr(R"("compiles":true)"));
  EXPECT_TRUE(settles());
  EXPECT_THAT(processes(), IsEmpty());
}

TEST_F(Kills, OfAWorkerBlameNoKernel) {
  const Path kernel =
      folder_.write("kernel.cu", "#include <csignal>\n" + doubling(64, "raise(9);"));
  EXPECT_THAT(run({"triage", kernel, "--task", task_, "--device=cpu"}).output,
              testing::AllOf(HasSubstr("not_run"), HasSubstr("its process was killed")));
}

using TwoRuns = Disturbed;

TEST_F(TwoRuns, OnOneCorpusAndOneCacheEndAsOneDoes) {
  const Snapshot after = undisturbed(true);
  const Child other = start(triageCorpus());
  const Finished own = run(triageCorpus());
  EXPECT_TRUE(WIFEXITED(await(other)));
  EXPECT_EQ(folder_.read("output"), own.output);
  EXPECT_THAT(own.errors, testing::Not(HasSubstr("cannot")));
  EXPECT_EQ(snapshot(), after);
  EXPECT_TRUE(eventually([&] { return fs::is_empty(scratch_); }));

  // An empty kernel is labelled by every run.
  const Path sideFile = corpus_ / "table/rows.jsonl.triage.jsonl";
  const std::string stamp = fileStamp(sideFile);
  run(triageCorpus());
  EXPECT_EQ(fileStamp(sideFile), stamp);
}

}  // namespace
}  // namespace cutriage
