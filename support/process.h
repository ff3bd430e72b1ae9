// Child processes. No shell is involved, and a child dies with its whole process group.
#pragma once

#include <sys/types.h>

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "support/files.h"
#include "support/sandbox.h"

namespace cutriage {

struct Command {
  std::vector<std::string> arguments;  ///< The first is the program's path.
  /// Added to a minimal environment: what loaders, Python and CUDA need, and no credentials.
  std::map<std::string, std::string> environment;
  Path folder;  ///< Working folder, HOME and TMPDIR; empty for the caller's.
  std::string input;
  double timeoutSeconds = 0;        ///< 0 for no limit.
  Sandbox sandbox = Sandbox::None;  ///< Any other needs a `folder`.
  Path results;                     ///< A further folder that the sandbox lets it write to.
  std::vector<Path> readable;       ///< What the sandbox lets it read, beside readableByAll().
  uint64_t memoryBytes = 0;         ///< For each of its processes; 0 for no limit.
};

struct Finished {
  int exitCode = 0;
  int signal = 0;  ///< The signal that ended it, or 0.
  bool timedOut = false;
  uint64_t peakBytes = 0;  ///< Of the largest of its processes.
  std::string output;
  std::string errors;

  bool succeeded() const { return exitCode == 0 && signal == 0 && !timedOut; }
};

/// Runs to the end. An error means that the program could not be started, or was stopped for
/// printing too much. Thread-safe.
llvm::Expected<Finished> runCommand(const Command &command);

struct Child {
  pid_t id = 0;
  /// Linux kills the child's process group when these are closed, as they are when this process
  /// ends in any way.
  std::array<Descriptor, 2> leash;
  Descriptor socket;  ///< Of a child from startPeer: its standard input and output.

  /// Kills its process group, if it has one, and waits for it.
  void stop();
  /// A child that is gone shows when its reply is read.
  void send(std::string_view bytes) const;
};

/// For a child that outlives the call; `streams` become its standard input, output and error. It
/// leads a process group, and is the caller's to wait for.
llvm::Expected<Child> startCommand(const Command &command, const std::array<int, 3> &streams);

/// The same, for a child that is talked to. Without `log`, its errors go to the socket too.
llvm::Expected<Child> startPeer(const Command &command, std::optional<int> log = std::nullopt);

/// The "NAME=value" entries that runCommand gives the child.
std::vector<std::string> childEnvironment(const Command &command);

/// For `execve`. It points into the strings.
std::vector<char *> nullTerminated(std::vector<std::string> &strings);

/// Every executable file called `name` on PATH, in order. Symbolic links are left as they are.
std::vector<Path> programsOnPath(std::string_view name);

/// Empty where the variable is not set.
std::string environmentVariable(const char *name);

/// What this process may use, by its affinity and its cgroup.
unsigned availableCores();
uint64_t availableMemoryBytes();
/// What a child can be given of `wanted`, by the limits of this process.
uint64_t grantableMemoryBytes(uint64_t wanted);

}  // namespace cutriage
