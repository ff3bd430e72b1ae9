// Names that come with a corpus, and other users of the machine.
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>

#include <nlohmann/json.hpp>

#include "analyzer/frontend/warm_channel.h"
#include "support/json.h"
#include "tests/faults/harness.h"

namespace cutriage {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

using Strangers = Disturbed;

TEST_F(Strangers, NamesReachNoShellAndLeaveNoFolder) {
  // Each of them would make the file "mark", or one whose name starts so.
  const std::string mark = environment_.at("CUTRIAGE_MARK");
  std::string upwards = mark.substr(1);
  for (int level = 0; level < 16; ++level) upwards.insert(0, "../");
  const std::string shell =
      R"x($(touch $CUTRIAGE_MARK)';touch $CUTRIAGE_MARK;'`touch $CUTRIAGE_MARK`)x";
  const std::string task = must(readFile(task_));

  std::string rows;
  for (const std::string &name : {mark, upwards, shell}) {
    Json row = {{"op_name", name}, {"kernel_name", name}, {"PyTorch_Code_Functional", task}};
    const std::string stem = kernels_ / shell / ("-" + shell + std::to_string(rows.size()));
    folder_.write(stem + ".cu", name == shell ? "#include \"own.h\"\n" : kPlainBroken);
    folder_.write(stem + "_info.json", dumpJson(row));
    row["CUDA_Code"] = kPlainBroken;
    rows += dumpJson(row) + "\n";
  }
  folder_.write(kernels_ / shell / "own.h", kPlainBroken);
  folder_.write(corpus_ / "table" / (shell + ".jsonl"), rows);
  const Path candidate = folder_.write(
      corpus_ / "run" / (shell + ".py"),
      "import torch\nfrom torch.utils.cpp_extension import load_inline\nops = load_inline(name=" +
          dumpJson(upwards + shell) + ", build_directory=" + dumpJson(mark) +
          ", cpp_sources='torch::Tensor twice(torch::Tensor x) { return x + x; }', "
          "functions=['twice'])\n"
          "class ModelNew(torch.nn.Module):\n    def forward(self, x): return ops.twice(x)\n");
  const Snapshot before = snapshot();

  const Arguments options = {"--device=cpu", "--experiments=0", "--builds", folder_ / "builds"};
  for (Arguments arguments : {Arguments{"triage", kernels_, corpus_ / "table"},
                              Arguments{"triage", candidate, "--task", task_}}) {
    const bool isCandidate = arguments[1] == candidate;
    arguments.insert(arguments.end(), options.begin(), options.end());
    const Finished finished = run(arguments);
    EXPECT_THAT(finished.errors, HasSubstr(isCandidate ? "0 not run. Labels: 1 stored"
                                                       : "6 failed, 0 passed, 0 not run"))
        << finished.output;
  }
  EXPECT_EQ(run({"report", corpus_, "--format=html", "-o", folder_ / "page.html"}).exitCode, 0);
  EXPECT_EQ(run({"export", corpus_, "-o", folder_ / "pairs.jsonl"}).exitCode, 0);

  std::vector<std::string> made;
  for (const Path &entry : fs::directory_iterator(folder_.path())) made.push_back(entry.filename());
  EXPECT_THAT(made, testing::UnorderedElementsAre("task.py", "tmp", "corpus", "builds", "page.html",
                                                  "pairs.jsonl"));
  EXPECT_EQ(snapshot().size(), before.size() + 2) << "two side files are all that is new";
}

enum class Reach { Served, CannotConnect, HungUpOn };

/// What a process of that user gets from the socket.
Reach reachAs(uid_t user, const Path &socketPath) {
  const Descriptor folder(::open(socketPath.parent_path().c_str(), O_PATH | O_CLOEXEC));
  const std::string name = socketPath.filename();
  sockaddr_un address{.sun_family = AF_UNIX};
  name.copy(address.sun_path, sizeof address.sun_path - 1);
  const pid_t child = ::fork();
  if (child == 0) {
    const int connection = ::socket(AF_UNIX, SOCK_STREAM, 0);
    if (::fchdir(folder.get()) != 0 || ::setuid(user) != 0) ::_exit(99);
    if (::connect(connection, reinterpret_cast<sockaddr *>(&address), sizeof address) != 0)
      ::_exit(static_cast<int>(Reach::CannotConnect));
    ::_exit(static_cast<int>(receiveMessage(connection) ? Reach::Served : Reach::HungUpOn));
  }
  int status = 0;
  ::waitpid(child, &status, 0);
  return static_cast<Reach>(WEXITSTATUS(status));
}

TEST_F(Strangers, CannotReachTheWarmProcess) {
  constexpr uid_t kNobody = 65534;
  if (::geteuid() != 0) GTEST_SKIP() << "only root can act as another user";
  useOwnCache();
  ASSERT_EQ(runWithin(R"(umask 0; "$@")", {"lint", folder_.write("k.cu", kPlainSound)}).exitCode,
            0);
  const Path socket = *fs::directory_iterator(folder_ / "cache/front-end");
  EXPECT_EQ(reachAs(0, socket), Reach::Served);
  EXPECT_EQ(reachAs(kNobody, socket), Reach::CannotConnect);
  // As after a `chmod -R` of the cache.
  fs::permissions(socket.parent_path(), fs::perms::all);
  EXPECT_EQ(reachAs(kNobody, socket), Reach::HungUpOn);
}

}  // namespace
}  // namespace cutriage
