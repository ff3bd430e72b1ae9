#include "analyzer/frontend/warm_client.h"

#include <fcntl.h>
#include <sys/file.h>

#include <algorithm>

#include "analyzer/frontend/warm_channel.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Errno.h"
#include "support/background.h"
#include "support/local_socket.h"
#include "support/process.h"

namespace cutriage {
namespace {

namespace fs = std::filesystem;

/// So many may always stay. Each takes up to a GiB, and a large machine keeps one for each of
/// these.
constexpr size_t kWarmProcesses = 6;
constexpr uint64_t kMemoryForWarmProcess = uint64_t{8} << 30;
/// A process may be retired, or find its headers changed, just as a job arrives.
constexpr int kAttempts = 4;

std::string socketName(const CompilerSetup &setup) {
  const std::string state = llvm::join(setup.flags, "\n") + "\n" + setup.preamble;
  return buildKey() + "-" + sha256(state).substr(0, 16) + ".socket";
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
  const size_t most = std::max(kWarmProcesses, availableMemoryBytes() / kMemoryForWarmProcess);
  for (size_t i = most - 1; i < kept.size(); ++i) fs::remove(kept[i].second, ignored);
}

/// Returns once the socket listens.
llvm::Error start(const Path &socket, const CompilerSetup &setup) {
  std::vector<std::string> arguments = {std::string(kWarmProcessArgument), socket, setup.preamble};
  llvm::append_range(arguments, setup.flags);
  // Huge pages leave few page tables for each fork to copy.
  const std::error_code code = startInBackground(
      arguments, {{"GLIBC_TUNABLES", "glibc.malloc.hugetlb=1:glibc.malloc.top_pad=33554432"}});
  return code ? failure(socket, "cannot start the front end", code) : llvm::Error::success();
}

llvm::Expected<Descriptor> connectOrStart(const CompilerSetup &setup) {
  auto path = cacheFolder("front-end");
  if (!path) return path.takeError();
  const Path socket = *path / socketName(setup);
  if (Descriptor connection = connectTo(socket)) return connection;

  // The lock goes with the descriptor. Whoever held it before may have started the process.
  const Descriptor folder(open(path->c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  llvm::sys::RetryAfterSignal(-1, flock, folder.get(), LOCK_EX);
  if (Descriptor connection = connectTo(socket)) return connection;
  unlink(socket.c_str());
  makeRoom(*path);
  if (llvm::Error error = start(socket, setup)) return error;
  return connectTo(socket);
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

void startWarmProcess(const CompilerSetup &setup) {
  // Its first job tells what is wrong.
  llvm::consumeError(connectOrStart(setup).takeError());
}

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
