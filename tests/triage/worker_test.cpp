// The real workers, on CPU tensors, with Python modules standing in for kernels.
#include <gmock/gmock.h>
#include <sys/wait.h>

#include "tests/triage/harness.h"
#include "triage/diagnose/host_error.h"
#include "triage/run/worker_pool.h"

namespace cutriage {
namespace {

using testing::HasSubstr;

class Workers : public testing::Test {
 protected:
  /// Runs a `forward(x)` with each body, in order.
  std::vector<Measurement> run(const std::vector<std::string> &bodies, unsigned workers = 1) {
    std::vector<Measurement> seen(bodies.size());
    std::optional<WorkerPool> pool;
    pool.emplace(WorkerSetup{.worker = command_,
                             .count = workers,
                             .limits = {.callSeconds = 5, .memoryBytes = 1000 << 20},
                             .deviceBytes = 1 << 30});
    for (size_t index = 0; index < bodies.size(); ++index) {
      const Path module = folder_.write(
          "k" + std::to_string(index) + ".py",
          "import ctypes, gc, os, sys, time, torch\ndef forward(x):\n    " + bodies[index] + "\n");
      const Trial trial{.task = task_, .extensions = {{module, "kernel"}}, .mayHang = mayHang_};
      pool->submit(task_,
                   [&seen, index, trial](const Measure &measure) { seen[index] = measure(trial); });
    }
    pool.reset();
    return seen;
  }

  static Command workerCommand() {
    Command command = must(pythonModule(must(findPyTorch()).python, "_workers.serve"));
    command.arguments.emplace_back("cpu");
    return command;
  }

  TestFolder folder_;
  Path task_ = folder_.write("task.py", kIdentityTask);
  Command command_ = workerCommand();
  bool mayHang_ = true;
};

TEST_F(Workers, GiveEachKernelItsOwnOutcome) {
  const ScopedVariable secret("API_TOKEN", "secret");
  const std::pair<std::string, Outcome> cases[] = {
      {"return x + 1e-3", Outcome::Passes},
      {"return x + 0.1", Outcome::WrongValues},
      {"x[1, 1] = float('nan'); return x", Outcome::WrongValues},
      {"return x.t().contiguous().t().double()", Outcome::Passes},
      {"return x.flatten()", Outcome::WrongShape},
      {"return [x]", Outcome::WrongShape},
      {"raise ValueError('no')", Outcome::HostError},
      {"print('last words', flush=True); ctypes.string_at(0)", Outcome::HostError},
      {"os._exit(3)", Outcome::HostError},
      {"time.sleep(1000)", Outcome::Timeout},
      {"held = torch.ones(260 << 20); time.sleep(1000)", Outcome::OutOfMemory},
      {"print('{\"event\": \"ended\"}' * 99999); return x", Outcome::Passes},
      {"assert 'API_TOKEN' not in os.environ and os.getcwd() == os.environ['HOME']; return x",
       Outcome::Passes},
      {"return x\ndel forward", Outcome::LoadError}};
  std::vector<std::string> bodies;
  for (const auto &[body, outcome] : cases) bodies.push_back(body);
  const std::vector<Measurement> seen = run(bodies, 2);
  for (size_t index = 0; index < seen.size(); ++index)
    EXPECT_EQ(outcomeName(outcomeOf(seen[index])), outcomeName(cases[index].second))
        << bodies[index] << ": " << seen[index].error << seen[index].output;
  EXPECT_NEAR(*seen[1].maxDiff, 0.1, 1e-5);
  EXPECT_EQ(seen[2].notFinite, 1);
  EXPECT_EQ(seen[2].maxDiff, HUGE_VAL);
  EXPECT_EQ(seen[4].shape, "[12]");
  EXPECT_THAT(readHostError(seen[7]).message, HasSubstr("SIGSEGV), after printing: last words"));
}

TEST_F(Workers, KeepAKernelsDamageFromTheNext) {
  const std::vector<Measurement> seen =
      run({"[t.zero_() for t in gc.get_objects() if type(t) is torch.Tensor]; return x", "return x",
           "sys.spoilt = True; return x", "return os.abort() if hasattr(sys, 'spoilt') else x"});
  EXPECT_TRUE(seen[0].scribbled);
  // Its zeros equal the reference that it overwrote.
  EXPECT_EQ(outcomeOf(seen[0]), Outcome::WrongValues);
  for (size_t index = 1; index < seen.size(); ++index)
    EXPECT_EQ(outcomeOf(seen[index]), Outcome::Passes) << index;
}

TEST_F(Workers, ConfirmALaunchFailureThatMayBeAnotherWorkers) {
  const auto failsOnce = [](const std::string &error) {
    return "if os.path.exists('called'): return x\n"
           "    open('called', 'w'); raise RuntimeError('CUDA error: " +
           error + "')";
  };
  EXPECT_EQ(outcomeOf(run({failsOnce("unspecified launch failure")})[0]), Outcome::Passes);
  EXPECT_EQ(outcomeOf(run({failsOnce("invalid argument")})[0]), Outcome::LaunchError);
}

TEST_F(Workers, RunAloneWhatRanOutOfMemoryTogether) {
  // It fails the first time only.
  const auto failsOnce = [](const std::string &size) {
    return "again = os.path.exists('called' + __file__[-4]); open('called' + __file__[-4], 'w')\n"
           "    if not again: raise torch.OutOfMemoryError('Tried to allocate " +
           size +
           ". GPU 0 has')\n"
           "    return x";
  };
  const std::vector<Measurement> seen =
      run({"return x", failsOnce("2 MiB"), failsOnce("0.5 GiB"), "return x", failsOnce("2 MiB"),
           failsOnce("900.25 GiB")},
          2);
  for (const Measurement &one : llvm::drop_end(seen)) EXPECT_EQ(outcomeOf(one), Outcome::Passes);
  EXPECT_EQ(outcomeOf(seen.back()), Outcome::OutOfMemory);
  EXPECT_EQ(readHostError(seen.back()).message, "Tried to allocate 900.25 GiB");
}

TEST_F(Workers, RunAloneWhatRanOutOfTimeUnlessLintKnowsWhy) {
  const std::string slowOnce =
      "if os.path.exists('called'): return x\n"
      "    open('called', 'w'); time.sleep(1000)";
  EXPECT_EQ(outcomeOf(run({slowOnce}, 2)[0]), Outcome::Timeout);
  mayHang_ = false;
  const std::vector<Measurement> seen = run({slowOnce, "time.sleep(1000)", "return x"}, 2);
  EXPECT_EQ(outcomeOf(seen[0]), Outcome::Passes);
  EXPECT_EQ(outcomeOf(seen[1]), Outcome::Timeout);
  EXPECT_EQ(outcomeOf(seen[2]), Outcome::Passes);
}

TEST_F(Workers, TakeLargeTasksInTurnAndSmallOnesTogether) {
  // The task's own tensors are small. Only a step in between takes 4 MiB.
  const std::string large = std::string(kIdentityTask) +
                            "def module_fn(x): return x + torch.zeros(1 << 20).sum()\n"
                            "Model.forward.__defaults__ = (module_fn,)\n";
  const Path module = folder_.write("k.py", "def forward(x): return x\n");
  // Each job waits a while for the other one to begin.
  const auto overlap = [&](const Path &one, const Path &other, std::chrono::seconds patience) {
    std::mutex mutex;
    std::condition_variable changed;
    int running = 0;
    bool met = false;
    {
      WorkerPool pool({.worker = command_,
                       .count = 2,
                       .limits = {.callSeconds = 5, .memoryBytes = 1000 << 20},
                       .deviceBytes = 20 << 20});
      for (const Path &task : {one, other})
        pool.submit(task, [&, task](const Measure &measure) {
          EXPECT_EQ(outcomeOf(measure({task, {{module, "kernel"}}})), Outcome::Passes);
          std::unique_lock lock(mutex);
          met |= ++running == 2;
          changed.notify_all();
          changed.wait_for(lock, patience, [&] { return met; });
          --running;
        });
    }
    return met;
  };
  const Path first = folder_.write("first.py", large), second = folder_.write("second.py", large);
  EXPECT_FALSE(overlap(first, second, std::chrono::seconds(3)));
  EXPECT_TRUE(overlap(first, task_, std::chrono::seconds(300)));
  EXPECT_TRUE(overlap(task_, task_, std::chrono::seconds(300)));
}

TEST_F(Workers, OutliveAModuleThatLacksItsFunction) {
  const std::vector<Measurement> seen =
      run({"sys.mark = 1; return x", "return x\ndel forward", "return x * sys.mark"});
  EXPECT_EQ(outcomeOf(seen[1]), Outcome::LoadError);
  EXPECT_EQ(outcomeOf(seen[2]), Outcome::Passes);
}

TEST_F(Workers, AcceptOneElementForAScalar) {
  folder_.write("task.py", std::string(kIdentityTask) +
                               "def module_fn(x): return x.sum(), x.argmax(0), None\n");
  const std::vector<Measurement> seen =
      run({"return x.sum().view(1), x.argmax(0).int(), None", "return x.sum(), x.argmin(0), None",
           "return x.sum().expand(2), x.argmax(0), None"});
  EXPECT_EQ(outcomeOf(seen[0]), Outcome::Passes);
  EXPECT_EQ(outcomeOf(seen[1]), Outcome::WrongValues);
  EXPECT_EQ(outcomeOf(seen[2]), Outcome::WrongShape);
}

TEST_F(Workers, PassOverWhatAKernelWritesAmongTheReplies) {
  const Child bystander =
      must(startCommand({.arguments = {programsOnPath("sleep").front(), "600"}}, {0, 1, 2}));
  const auto writing = [](const std::string &bytes) {
    return "frame = sys._getframe()\n"
           "    while 'replies' not in frame.f_locals: frame = frame.f_back\n"
           "    frame.f_locals['replies'].write(" +
           bytes + " + b'\\n'); return x";
  };
  const std::vector<Measurement> seen =
      run({writing(R"(b'{"event": 1}')"), writing(R"(b'{"event": "ended", "status": "x"}')"),
           writing("b'x' * (20 << 20)"),
           writing(R"(b'{"event": "started", "pid": )" + std::to_string(bystander.id) + "}'")});
  for (const Measurement &each : seen) EXPECT_EQ(outcomeOf(each), Outcome::Passes) << each.error;
  EXPECT_EQ(::waitpid(bystander.id, nullptr, WNOHANG), 0);
}

TEST_F(Workers, ThatCannotStartBlameNoKernel) {
  command_.arguments[2] = "cutriage.no_such_module";
  const Measurement seen = run({"return x"}).front();
  EXPECT_EQ(outcomeOf(seen), Outcome::NotRun);
  EXPECT_THAT(readHostError(seen).message, HasSubstr("no_such_module"));
}

}  // namespace
}  // namespace cutriage
