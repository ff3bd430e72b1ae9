// What code that cutriage runs can reach: files and servers that each test sets up itself.
#include <arpa/inet.h>
#include <fcntl.h>
#include <gmock/gmock.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "support/process.h"
#include "support/toolchain.h"
#include "tests/triage/harness.h"

namespace cutriage {
namespace {

using testing::HasSubstr;

constexpr const char *kIdentityKernel = R"(#include <torch/extension.h>
torch::Tensor forward(torch::Tensor x) { return x; }
PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("forward", &forward); }
)";

/// Listens on loopback or at a path, and knows whether anyone came.
class Server {
 public:
  explicit Server(int type) : socket_(::socket(AF_INET, type | SOCK_CLOEXEC, 0)) {
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    open(address);
    port = std::to_string(ntohs(address.sin_port));
  }
  explicit Server(const Path &path) : socket_(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
    sockaddr_un address{.sun_family = AF_UNIX};
    path.string().copy(address.sun_path, sizeof address.sun_path - 1);
    open(address);
  }

  bool wasReached() const {
    pollfd polled{socket_.get(), POLLIN, 0};
    return ::poll(&polled, 1, 0) > 0;
  }

  std::string port;

 private:
  template <typename Address>
  void open(Address &address) {
    auto *generic = reinterpret_cast<sockaddr *>(&address);
    socklen_t size = sizeof address;
    EXPECT_EQ(::bind(socket_.get(), generic, size), 0);
    ::listen(socket_.get(), 4);
    ::getsockname(socket_.get(), generic, &size);
  }

  Descriptor socket_;
};

class Sandboxed : public testing::Test {
 protected:
  void SetUp() override {
    for (auto protection : {fileProtection, networkProtection})
      if (const std::string why = messageOf(protection()); !why.empty()) GTEST_SKIP() << why;
  }

  bool succeeds(Sandbox sandbox, const std::string &code) const {
    const Finished finished = must(
        runCommand({.arguments = {must(findPyTorch()).python, "-c", "import os, socket\n" + code},
                    .folder = scratch_.path(),
                    .sandbox = sandbox,
                    .readable = readable_}));
    if (!finished.succeeded()) EXPECT_THAT(finished.errors, HasSubstr("PermissionError")) << code;
    return finished.succeeded();
  }

  std::string outside(const std::string &name) const {
    return "'" + (outside_ / name).string() + "'";
  }

  TestFolder scratch_, outside_;
  std::vector<Path> readable_ = {outside_.path()};
};

TEST_F(Sandboxed, WritesOnlyToItsFolder) {
  const std::string kept = outside("kept");
  outside_.write("kept", "the only copy");
  for (const Sandbox sandbox : {Sandbox::Closed, Sandbox::Gpu, Sandbox::WatchedGpu}) {
    EXPECT_TRUE(succeeds(sandbox, "open('own', 'w').write(open(" + kept + ").read())"));
    for (const std::string &code :
         {"open(" + kept + ", 'w')", "os.remove(" + kept + ")", "open(" + outside("new") + ", 'x')",
          "os.rename('own', " + kept + ")",
          "os.symlink(" + kept + ", str(os.getpid())); open(str(os.getpid()), 'a')"})
      EXPECT_FALSE(succeeds(sandbox, code)) << code;
  }
  EXPECT_EQ(scratch_.read("own"), "the only copy");
  EXPECT_EQ(outside_.read("kept"), "the only copy");
  EXPECT_TRUE(succeeds(Sandbox::None, "os.remove(" + kept + ")"));
}

TEST_F(Sandboxed, ReadsOnlyWhatItIsGiven) {
  readable_ = {outside_.write("given", "")};
  outside_.write("private", "");
  for (const Sandbox sandbox : {Sandbox::Closed, Sandbox::Gpu, Sandbox::WatchedGpu}) {
    EXPECT_TRUE(succeeds(sandbox, "import json, numpy; open(" + outside("given") + ")"));
    EXPECT_FALSE(succeeds(sandbox, "open(" + outside("private") + ")"));
    EXPECT_FALSE(succeeds(sandbox, "os.listdir(" + outside("") + ")"));
  }
}

TEST_F(Sandboxed, SeesNoToken) {
  const ScopedVariable token("CUTRIAGE_TOKEN", "made-up");
  EXPECT_TRUE(succeeds(Sandbox::None, "assert 'CUTRIAGE_TOKEN' not in os.environ"));
}

TEST_F(Sandboxed, KeepsAPrivateFileOutOfLabelsUnlessItIsAllowed) {
  const std::string file = outside_.write("private.h", "made_up_secret").string();
  const auto triage = [&](const std::string &kernel, const std::string &task,
                          const std::vector<std::string> &flags = {}) {
    Command command{{kBinary, "triage", scratch_.write("k.cu", kernel), "--device", "cpu", "--task",
                     scratch_.write("task.py", kIdentityTask + task), "--format", "jsonl"}};
    llvm::append_range(command.arguments, flags);
    const Finished run = must(runCommand(command));
    return run.output + run.errors;
  };
  const auto hides = [](const char *why) {
    return testing::AllOf(HasSubstr(why), testing::Not(HasSubstr("made_up_secret")));
  };
  const std::string include = "#include \"" + file + "\"\n";
  EXPECT_THAT(triage(include, ""), hides("only regular files"));
  EXPECT_THAT(triage("#if !__has_builtin(__builtin_assume)\n" + include + "#endif\nint x = y;", ""),
              hides("Permission denied"));

  const std::string quotes = "raise ValueError(open('" + file + "').read())\n";
  EXPECT_THAT(triage(kIdentityKernel, quotes), hides("PermissionError"));
  EXPECT_THAT(triage(kIdentityKernel, quotes, {"--allow-read", outside_.path()}),
              HasSubstr("made_up_secret"));
}

TEST_F(Sandboxed, ACompilerThatNeedsTooMuchMemoryIsSaidTo) {
  const Path kernel = scratch_.write("k.cu",
                                     "__device__ float table[1 << 28] = {1};\n"
                                     "__global__ void k(float *x) { *x = table[threadIdx.x]; }");
  const Finished run = must(
      runCommand({{"/bin/sh", "-c", R"(ulimit -d 2097152 && exec "$0" triage --device none "$1")",
                   kBinary, kernel}}));
  EXPECT_THAT(run.output,
              testing::AllOf(HasSubstr("not_run"), HasSubstr("memory"), HasSubstr("2048 MiB")));
}

TEST_F(Sandboxed, ReachesNoServer) {
  const Server tcp(SOCK_STREAM), udp(SOCK_DGRAM), local(outside_ / "socket");
  const std::pair<const Server *, std::string> attempts[] = {
      {&tcp, "socket.socket().connect(('127.0.0.1', " + tcp.port + "))"},
      {&udp, "socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', ('127.0.0.1', " + udp.port + "))"},
      {&local, "socket.socket(socket.AF_UNIX).connect(" + outside("socket") + ")"}};
  for (const auto &[server, code] : attempts) {
    EXPECT_FALSE(succeeds(Sandbox::Closed, code));
    EXPECT_FALSE(succeeds(Sandbox::Gpu, code));
    EXPECT_FALSE(server->wasReached()) << code;
    EXPECT_EQ(succeeds(Sandbox::WatchedGpu, code), server == &local);
    EXPECT_TRUE(succeeds(Sandbox::None, code));
    EXPECT_TRUE(server->wasReached()) << code;
  }
}

TEST_F(Sandboxed, LeavesNoDaemonBehind) {
  for (const std::string leave : {"os.setsid()", "os.setpgid(0, 0)"})
    for (const Sandbox sandbox : {Sandbox::Closed, Sandbox::Gpu}) {
      // The daemon holds a lock for as long as it lives.
      ASSERT_TRUE(succeeds(sandbox, R"(import fcntl, time
ready, tell = os.pipe()
if os.fork() == 0:
    )" + leave + R"(
    fcntl.flock(held := open('lock', 'w'), fcntl.LOCK_EX)
    os.write(tell, b'x')
    time.sleep(60)
    open('outlived', 'w')
os.read(ready, 1)
)"));
      const Descriptor lock(::open((scratch_ / "lock").c_str(), O_RDONLY | O_CLOEXEC));
      ASSERT_EQ(::flock(lock.get(), LOCK_EX), 0);
      ASSERT_FALSE(std::filesystem::exists(scratch_ / "outlived")) << leave;
    }
}

TEST_F(Sandboxed, HoldsForAKernelAndItsTaskInTriage) {
  const Server server(SOCK_STREAM);
  const Path kept = outside_.write("kept", "the only copy");
  const Path task = scratch_.write("task.py", std::string(kIdentityTask) + R"(
import contextlib, socket
with contextlib.suppress(PermissionError): open()" +
                                                  outside("kept") + R"(, 'w')
with contextlib.suppress(PermissionError): socket.socket().connect(('127.0.0.1', )" +
                                                  server.port + "))\n");
  const Path kernel = scratch_.write("kernel.cu", R"(#include <torch/extension.h>
#include <cstdio>
torch::Tensor forward(torch::Tensor x) {
  TORCH_CHECK(std::remove(")" + kept.string() + R"(") == 0, "it could not be removed");
  return x;
}
PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("forward", &forward); }
)");
  Triaged seen = triageOn(must(findMachine({.device = Device::Cpu, .budget = {.runs = 0}})),
                          {{{.path = kernel, .taskPath = task}}});
  EXPECT_THAT(seen.labels["kernel"].summary, HasSubstr("it could not be removed"));
  EXPECT_EQ(outside_.read("kept"), "the only copy");
  EXPECT_FALSE(server.wasReached());
}

}  // namespace
}  // namespace cutriage
