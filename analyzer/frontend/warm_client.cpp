#include "analyzer/frontend/warm_client.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <algorithm>

#include "analyzer/frontend/warm_channel.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Errno.h"
#include "llvm/Support/FileSystem.h"
#include "support/descriptor.h"
#include "support/process.h"

namespace cutriage {
namespace {

namespace fs = std::filesystem;

constexpr size_t kMostWarmProcesses = 6;
/// A process may be retired, or find its headers changed, just as a job arrives.
constexpr int kAttempts = 4;

Path &programPath() {
  static Path program = "/proc/self/exe";
  return program;
}

/// Sorts by the age of the build.
std::string buildKey() {
  llvm::sys::fs::file_status status;
  std::ignore = llvm::sys::fs::status(warmProgram().native(), status);
  const uint64_t time = status.getLastModificationTime().time_since_epoch().count();
  return llvm::utohexstr(time, true, 16) + "-" + llvm::utohexstr(status.getSize(), true);
}

std::string socketName(const CompilerSetup &setup) {
  const std::string state = llvm::join(setup.flags, "\n") + "\n" + setup.preamble;
  return buildKey() + "-" + sha256(state).substr(0, 16) + ".socket";
}

Descriptor connectTo(int folder, const std::string &name) {
  Descriptor connection(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const sockaddr_un address = socketAddress(folder, name);
  if (connect(connection.get(), reinterpret_cast<const sockaddr *>(&address), sizeof address) !=
          0 ||
      !peerIsThisUser(connection.get()))
    connection.close();
  return connection;
}

/// Retires the processes of older builds, and then the least recently used. Newer builds are
/// spared, or two builds in use would retire each other for ever. A process ends when its socket is
/// gone.
void makeRoom(const Path &folder) {
  std::error_code ignored;
  std::vector<std::pair<fs::file_time_type, Path>> kept;
  for (const fs::directory_entry &entry : fs::directory_iterator(folder, ignored)) {
    if (entry.path().filename().native() > buildKey())
      kept.emplace_back(entry.last_write_time(ignored), entry.path());
    else
      fs::remove(entry.path(), ignored);
  }
  std::ranges::sort(kept, std::greater());
  for (size_t i = kMostWarmProcesses - 1; i < kept.size(); ++i) fs::remove(kept[i].second, ignored);
}

std::vector<char *> pointersTo(std::vector<std::string> &strings) {
  std::vector<char *> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string &text : strings) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

/// Returns once the socket listens. The program is executed anew, as the caller may have threads.
llvm::Error start(const Path &socketPath, const CompilerSetup &setup) {
  std::vector<std::string> arguments = {"cutriage", std::string(kWarmProcessArgument), socketPath,
                                        setup.preamble};
  arguments.insert(arguments.end(), setup.flags.begin(), setup.flags.end());
  // Huge pages leave few page tables for each fork to copy.
  std::vector<std::string> environment =
      childEnvironment({.environment = {{"GLIBC_TUNABLES",
                                         "glibc.malloc.hugetlb=1:glibc.malloc.top_pad=33554432"}}});

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
    posix_spawn_file_actions_addopen(&actions, stream, "/dev/null", O_RDWR, 0);
  posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
  pid_t child = 0;
  const int code = posix_spawn(&child, warmProgram().c_str(), &actions, nullptr,
                               pointersTo(arguments).data(), pointersTo(environment).data());
  posix_spawn_file_actions_destroy(&actions);

  int status = 0;
  if (code == 0) llvm::sys::RetryAfterSignal(-1, waitpid, child, &status, 0);
  if (code == 0 && status == 0) return llvm::Error::success();
  return failure(socketPath, "cannot start the front end",
                 {code != 0 ? code : WEXITSTATUS(status), std::generic_category()});
}

llvm::Expected<Descriptor> connectOrStart(const CompilerSetup &setup) {
  auto path = cacheFolder("front-end");
  if (!path) return path.takeError();
  const Descriptor folder(open(path->c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  const std::string name = socketName(setup);
  if (Descriptor connection = connectTo(folder.get(), name)) return connection;

  // The lock goes with the descriptor. Whoever held it before may have started the process.
  llvm::sys::RetryAfterSignal(-1, flock, folder.get(), LOCK_EX);
  if (Descriptor connection = connectTo(folder.get(), name)) return connection;
  unlinkat(folder.get(), name.c_str(), 0);
  makeRoom(*path);
  if (llvm::Error error = start(*path / name, setup)) return error;
  return connectTo(folder.get(), name);
}

struct Answer {
  JobOutcome outcome;
  Additions clashes;  ///< If there are any, the job was not done.
};

Answer awaitAnswer(int connection) {
  JobOutcome outcome;
  while (std::optional<Message> message = receiveMessage(connection)) {
    if (message->kind == Message::Kind::Clashes)
      return {.clashes = Additions::decode(message->text)};
    if (message->kind != Message::Kind::Reply) {
      outcome.refused = message->kind == Message::Kind::Refused;
      outcome.stopped = std::move(message->text);
      return {outcome};
    }
    outcome.reply = std::move(message->text);
  }
  outcome.stopped = "was killed";
  outcome.killed = true;
  return {outcome};
}

/// Without `isCustom`, nothing of the file's is to blame for an error in the headers.
llvm::Expected<Answer> askWarmProcess(const SetupChoice &choice, bool isCustom,
                                      const std::string &request) {
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    auto connection = connectOrStart(choice.shared);
    if (!connection) return connection.takeError();
    const std::optional<Message> greeting = receiveMessage(connection->get());
    if (!greeting) continue;
    if (greeting->kind == Message::Kind::Broken) return failure(greeting->text);
    if (!greeting->text.empty() && !isCustom)
      return failure("Clang cannot read the installed CUDA and PyTorch headers: " + greeting->text);
    sendMessage(connection->get(), Message::Kind::Additions, choice.additions.encode());
    sendMessage(connection->get(), Message::Kind::Request, request);
    return awaitAnswer(connection->get());
  }
  return failure("the front end keeps ending while it reads the headers; it needs 1 GB of memory");
}

}  // namespace

void setWarmProgram(Path program) { programPath() = std::move(program); }
const Path &warmProgram() { return programPath(); }

llvm::Expected<JobOutcome> runWarmJob(SetupChoice choice, const std::string &request) {
  // Changed headers may mention further macros. Each round leaves fewer additions.
  for (bool isCustom = false;; isCustom = true) {
    auto answer = askWarmProcess(choice, isCustom, request);
    if (!answer) return answer.takeError();
    if (answer->clashes.empty()) return std::move(answer->outcome);
    for (const std::string &flag : answer->clashes.flags) {
      choice.shared.flags.push_back(flag);
      std::erase(choice.additions.flags, flag);
    }
    if (!answer->clashes.leadingMacros.empty()) {
      choice.shared.preamble = choice.preambleWithMacros;
      choice.additions.leadingMacros.clear();
    }
  }
}

}  // namespace cutriage
