// Workers that go from one run to the next, on CPU tensors.
#include <gmock/gmock.h>

#include <csignal>

#include "tests/triage/harness.h"
#include "triage/run/worker_pool.h"

namespace cutriage {
namespace {

class KeptWorkers : public testing::Test {
 protected:
  ~KeptWorkers() override { endKeptResidents(); }

  Path kernel(const std::string &body) {
    return folder_.write("k" + std::to_string(++kernels_) + ".py",
                         "import os, subprocess, sys\ndef forward(x):\n    " + body);
  }

  /// A run of its own.
  Measurement run(const Path &module) {
    Measurement seen;
    WorkerPool(must(workerSetup(machine_, {{.path = beside_, .taskPath = task_}})))
        .submit(task_,
                [&](const Measure &measure) { seen = measure({task_, {{module, "kernel"}}}); });
    return seen;
  }

  std::string valueOf(const std::string &expression) {
    return run(kernel("raise ValueError(" + expression + ")")).error;
  }

  static bool endsSoon(const std::string &process) {
    return eventually([&] {
      std::error_code gone;
      return std::filesystem::read_symlink("/proc/" + process + "/exe", gone).empty();
    });
  }

  TestFolder folder_, other_;
  /// Other tests do not take these workers.
  ScopedVariable cache_{"CUTRIAGE_CACHE", other_ / "cache"};
  Machine machine_ = hostMachine();
  Path task_ = folder_.write("task.py", kIdentityTask), beside_ = task_;
  unsigned kernels_ = 0;
};

TEST_F(KeptWorkers, HoldTheTaskUntilAFileOfItChanges) {
  const Path data = folder_.write("factor", "1");
  const std::string task = std::string(kIdentityTask) +
                           "import sys\nsys.loads = getattr(sys, 'loads', 0) + 1\n"
                           "def get_inputs(): return [torch.ones(2) * int(open('" +
                           data.string() + "').read())]\n";
  folder_.write("task.py", task);
  const std::string state = "f'{os.getpid()} {sys.loads} {int(x[0])}'";
  const std::string process = valueOf("os.getpid()");
  EXPECT_EQ(valueOf(state), process + " 1 1");
  folder_.write("factor", "25");
  EXPECT_EQ(valueOf(state), process + " 2 25");
  folder_.write("task.py", task + "# edited\n");
  EXPECT_EQ(valueOf(state), process + " 3 25");

  // Nothing else of a run reaches the next.
  const Path marks = kernel(
      "assert not hasattr(sys, 'marked') and not os.path.exists('mark')\n"
      "    sys.marked = open('mark', 'w'); return x");
  for (int time = 0; time < 2; ++time) EXPECT_EQ(outcomeOf(run(marks)), Outcome::Passes);

  const std::string killed = valueOf("os.getpid()");
  ::kill(std::stoi(killed), SIGKILL);
  ASSERT_TRUE(endsSoon(killed));
  EXPECT_EQ(outcomeOf(run(kernel("return x"))), Outcome::Passes);

  const std::string stray = valueOf("subprocess.Popen(['sleep', '100']).pid");
  EXPECT_TRUE(endsSoon(stray));
}

TEST_F(KeptWorkers, ReadOnlyTheFoldersOfTheirRunAndEndWhenIdle) {
  const ScopedVariable idle("CUTRIAGE_IDLE_SECONDS", "3");
  beside_ = other_.write("kernels/secret", "known");
  const std::string reads = "open('" + beside_.string() + "').read()";
  const std::string parent = valueOf("os.getppid()");
  EXPECT_EQ(valueOf(reads), "known");
  // A folder that is made anew is another one to Linux.
  std::filesystem::remove_all(beside_.parent_path());
  other_.write("kernels/secret", "anew");
  EXPECT_EQ(valueOf(reads), "anew");
  beside_ = task_;
  if (llvm::expectedToOptional(fileProtection()))
    EXPECT_THAT(valueOf(reads), testing::HasSubstr("Permission denied"));
  EXPECT_EQ(valueOf("os.getppid()"), parent);

  const std::string process = valueOf("os.getpid()"), scratch = valueOf("os.getcwd()");
  EXPECT_TRUE(endsSoon(process));
  EXPECT_TRUE(endsSoon(parent));
  EXPECT_TRUE(eventually([&] { return !std::filesystem::exists(scratch); }));
}

}  // namespace
}  // namespace cutriage
