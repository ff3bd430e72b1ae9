#include "support/process.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <csignal>

#include "llvm/ADT/StringExtras.h"
#include "support/limits.h"

namespace cutriage {
namespace {

bool isInherited(llvm::StringRef name) {
  static constexpr std::array kNames = {"PATH",
                                        "HOME",
                                        "TMPDIR",
                                        "LANG",
                                        "LC_ALL",
                                        "LC_CTYPE",
                                        "LD_LIBRARY_PATH",
                                        "LIBRARY_PATH",
                                        "CPATH",
                                        "PYTHONPATH",
                                        "PYTHONHOME",
                                        "PYTHONUSERBASE",
                                        "PYENV_ROOT",
                                        "PYENV_VERSION",
                                        "XDG_CACHE_HOME",
                                        "NVCC_CCBIN",
                                        "LLVM_PROFILE_FILE"};
  return llvm::is_contained(kNames, name) || name.starts_with("CUDA_") ||
         name.starts_with("NVIDIA_VISIBLE") ||
         (name.starts_with("CUTRIAGE_") && name != "CUTRIAGE_TOKEN");
}

struct Pipe {
  Descriptor read, write;
  Pipe() {
    int ends[2] = {-1, -1};
    [[maybe_unused]] const int status = ::pipe2(ends, O_CLOEXEC);
    read = Descriptor(ends[0]);
    write = Descriptor(ends[1]);
  }
};

/// When one end of a pipe is closed, the other's owner gets a signal. Unlike PR_SET_PDEATHSIG that
/// can be a whole group, with the children of a compiler or of a task.
void dieWith(const Pipe &leash) {
  for (const int end : {leash.read.get(), leash.write.get()}) {
    ::fcntl(end, F_SETOWN, -::getpid());
    ::fcntl(end, F_SETSIG, SIGKILL);
    ::fcntl(end, F_SETFL, O_ASYNC);
  }
}

/// Leaves the child to be reaped, so that its process group id stays ours.
bool hasEnded(pid_t child) {
  siginfo_t info{};
  return ::waitid(P_PID, child, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0;
}

/// Reads what either pipe has within the time, and says whether there was anything.
bool collect(Descriptor &output, Descriptor &errors, int milliseconds, Finished &finished) {
  pollfd polled[] = {{output.get(), POLLIN, 0}, {errors.get(), POLLIN, 0}};
  if (::poll(polled, 2, milliseconds) <= 0) return false;
  const auto take = [](Descriptor &pipe, std::string &text) {
    char chunk[1 << 16];
    const ssize_t count = ::read(pipe.get(), chunk, sizeof chunk);
    if (count == 0) pipe.close();
    if (count > 0) text.append(chunk, count);
  };
  if (polled[0].revents != 0) take(output, finished.output);
  if (polled[1].revents != 0) take(errors, finished.errors);
  return true;
}

}  // namespace

std::string environmentVariable(const char *name) {
  const char *value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::vector<char *> nullTerminated(std::vector<std::string> &strings) {
  std::vector<char *> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string &string : strings) pointers.push_back(string.data());
  pointers.push_back(nullptr);
  return pointers;
}

std::vector<Path> programsOnPath(std::string_view name) {
  const std::string searchPath = environmentVariable("PATH");
  std::vector<Path> programs;
  for (const llvm::StringRef folder : llvm::split(searchPath, ':')) {
    std::error_code ignored;
    const Path program = Path(folder.str()) / name;
    if (program.is_absolute() && std::filesystem::is_regular_file(program, ignored) &&
        ::access(program.c_str(), X_OK) == 0)
      programs.push_back(program);
  }
  return programs;
}

uint64_t grantableMemoryBytes(uint64_t wanted) {
  for (const int resource : {RLIMIT_DATA, RLIMIT_AS})
    if (rlimit own{}; ::getrlimit(resource, &own) == 0)
      wanted = std::min<uint64_t>(wanted, own.rlim_cur);
  return wanted;
}

std::vector<std::string> childEnvironment(const Command &command) {
  std::map<std::string, std::string> variables;
  for (char **entry = environ; *entry != nullptr; ++entry) {
    const auto [name, value] = llvm::StringRef(*entry).split('=');
    if (isInherited(name)) variables[name.str()] = value.str();
  }
  if (!command.folder.empty()) {
    // `pip install --user` puts packages under the real home.
    if (variables.contains("HOME"))
      variables.try_emplace("PYTHONUSERBASE", variables["HOME"] + "/.local");
    variables["HOME"] = variables["TMPDIR"] = command.folder.string();
  }
  for (const auto &[name, value] : command.environment) variables[name] = value;

  std::vector<std::string> entries;
  entries.reserve(variables.size());
  for (const auto &[name, value] : variables) entries.push_back((name + '=').append(value));
  return entries;
}

llvm::Expected<Child> startCommand(const Command &command, const std::array<int, 3> &streams) {
  std::vector<std::string> arguments = command.arguments;
  std::vector<std::string> environment = childEnvironment(command);
  const std::vector<char *> argv = nullTerminated(arguments);
  const std::vector<char *> envp = nullTerminated(environment);
  const char *folder = command.folder.empty() ? "." : command.folder.c_str();
  std::vector<Path> writable = {command.folder};
  if (!command.results.empty()) writable.push_back(command.results);
  auto fence = Fence::around(writable, command.readable, command.sandbox);
  if (!fence) return fence.takeError();
  Pipe report, leash;

  const pid_t child = report.read && leash.read ? ::fork() : -1;
  if (child == 0) {
    // Other threads may hold locks, so nothing here may allocate.
    ::setpgid(0, 0);
    dieWith(leash);
    std::signal(SIGPIPE, SIG_DFL);
    if (const rlimit most{command.memoryBytes, command.memoryBytes}; most.rlim_max != 0)
      ::setrlimit(RLIMIT_DATA, &most);
    for (int stream = 0; stream < 3; ++stream) ::dup2(streams[stream], stream);
    // It must not hold a pipe or a lock that this process was started with.
    ::close_range(STDERR_FILENO + 1, ~0U, CLOSE_RANGE_CLOEXEC);
    if ((command.folder.empty() || ::chdir(folder) == 0) && fence->enter())
      ::execve(argv[0], argv.data(), envp.data());
    const int cause = errno;
    ::_exit(::write(report.write.get(), &cause, sizeof cause) < 0 ? 126 : 127);
  }
  if (child < 0) return failure(argv[0], "cannot start", llvm::errnoAsErrorCode());

  report.write.close();
  int cause = 0;
  if (::read(report.read.get(), &cause, sizeof cause) <= 0)
    return Child{child, {std::move(leash.read), std::move(leash.write)}, Descriptor()};
  ::waitpid(child, nullptr, 0);
  return failure(argv[0], "cannot start", std::error_code(cause, std::generic_category()));
}

llvm::Expected<Child> startPeer(const Command &command, std::optional<int> log) {
  int ends[2];
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
    return llvm::errorCodeToError(llvm::errnoAsErrorCode());
  Descriptor ours(ends[0]), theirs(ends[1]);
  auto child = startCommand(command, {theirs.get(), theirs.get(), log.value_or(theirs.get())});
  if (child) child->socket = std::move(ours);
  return child;
}

void Child::stop() {
  if (id == 0) return;
  ::kill(-id, SIGKILL);
  ::waitpid(std::exchange(*this, Child()).id, nullptr, 0);
}

void Child::send(std::string_view bytes) const {
  ::send(socket.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
}

llvm::Expected<Finished> runCommand(const Command &command) {
  const Descriptor input(::memfd_create("input", MFD_CLOEXEC));
  Pipe output, errors;
  if (!output.read || !errors.read ||
      ::pwrite(input.get(), command.input.data(), command.input.size(), 0) !=
          static_cast<ssize_t>(command.input.size()))
    return failure(command.arguments.front(), "cannot start", llvm::errnoAsErrorCode());
  auto child = startCommand(command, {input.get(), output.write.get(), errors.write.get()});
  if (!child) return child.takeError();
  output.write.close();
  errors.write.close();

  using Clock = std::chrono::steady_clock;
  const auto deadline = Clock::now() + std::chrono::duration<double>(command.timeoutSeconds);
  Finished finished;
  const auto printedTooMuch = [&] {
    return finished.output.size() + finished.errors.size() > kMostPrintedBytes;
  };
  while (!finished.timedOut && !printedTooMuch() && !hasEnded(child->id)) {
    collect(output.read, errors.read, output.read || errors.read ? 50 : 1, finished);
    finished.timedOut = command.timeoutSeconds > 0 && Clock::now() > deadline;
  }
  ::kill(-child->id, SIGKILL);
  // Bounded, as a process that left the group may still be writing. A pipe holds at most 1 MB.
  for (int round = 0; round < 32; ++round)
    if (!collect(output.read, errors.read, 0, finished)) break;

  int status = 0;
  rusage usage{};
  while (::wait4(child->id, &status, 0, &usage) < 0 && errno == EINTR) continue;
  finished.peakBytes = static_cast<uint64_t>(usage.ru_maxrss) << 10;
  if (printedTooMuch())
    return failure(command.arguments.front(), "its output is " + largerThan(kMostPrintedBytes));
  if (WIFSIGNALED(status))
    finished.signal = WTERMSIG(status);
  else
    finished.exitCode = WEXITSTATUS(status);
  return finished;
}

}  // namespace cutriage
