#include "support/background.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <csignal>

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Errno.h"
#include "llvm/Support/FileSystem.h"
#include "support/process.h"

namespace cutriage {
namespace {

Path &programPath() {
  static Path program = "/proc/self/exe";
  return program;
}

}  // namespace

void setBackgroundProgram(Path program) { programPath() = std::move(program); }
const Path &backgroundProgram() { return programPath(); }

std::string buildKey() {
  llvm::sys::fs::file_status status;
  std::ignore = llvm::sys::fs::status(backgroundProgram().native(), status);
  const uint64_t time = status.getLastModificationTime().time_since_epoch().count();
  return llvm::utohexstr(time, true, 16) + "-" + llvm::utohexstr(status.getSize(), true);
}

std::error_code startInBackground(std::vector<std::string> arguments,
                                  const std::map<std::string, std::string> &environment,
                                  const std::vector<int> &descriptors) {
  arguments.insert(arguments.begin(), "cutriage");
  std::vector<std::string> variables = childEnvironment({.environment = environment});
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  // By way of higher numbers, as one of them may have the number that another is to get.
  const int count = static_cast<int>(descriptors.size()), first = STDERR_FILENO + 1;
  const int spare = first + count + (descriptors.empty() ? 0 : *llvm::max_element(descriptors));
  for (int place = 0; place < count; ++place)
    posix_spawn_file_actions_adddup2(&actions, descriptors[place], spare + place);
  for (int place = 0; place < count; ++place)
    posix_spawn_file_actions_adddup2(&actions, spare + place, first + place);
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
    posix_spawn_file_actions_addopen(&actions, stream, "/dev/null", O_RDWR, 0);
  posix_spawn_file_actions_addclosefrom_np(&actions, first + count);
  pid_t child = 0;
  const int code = posix_spawn(&child, backgroundProgram().c_str(), &actions, nullptr,
                               nullTerminated(arguments).data(), nullTerminated(variables).data());
  posix_spawn_file_actions_destroy(&actions);
  if (code != 0) return {code, std::generic_category()};

  int status = 0;
  llvm::sys::RetryAfterSignal(-1, ::waitpid, child, &status, 0);
  return {WIFEXITED(status) ? WEXITSTATUS(status) : EINTR, std::generic_category()};
}

std::optional<int> detach() {
  if (const pid_t child = ::fork(); child != 0) return child < 0 ? errno : 0;
  ::setsid();
  std::error_code ignored;
  std::filesystem::current_path("/", ignored);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  return std::nullopt;
}

ino_t SocketFile::inode() const {
  struct stat status{};
  ::stat(path_.c_str(), &status);
  return status.st_ino;
}

void SocketFile::remove() const {
  if (isThere()) ::unlink(path_.c_str());
}

}  // namespace cutriage
