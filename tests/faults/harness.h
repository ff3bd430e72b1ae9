// Runs the binary on a small corpus, so that a test can disturb it and look at what is left.
#pragma once

#include <gmock/gmock.h>

#include <functional>
#include <map>
#include <set>

#include "support/process.h"
#include "tests/helpers.h"

namespace cutriage {

/// What each file holds, by its path in the corpus: the lines that count of a side file, and the
/// mode and text of any other.
using Snapshot = std::map<std::string, std::set<std::string>>;
using Arguments = std::vector<std::string>;

/// Plain CUDA, which needs no PyTorch header.
inline constexpr const char *kPlainSound = "__global__ void k(int *out) { *out = 1; }\n";
inline constexpr const char *kPlainBroken = "__global__ void k(int *out) { *out = gone; }\n";

/// An extension for `task_` that runs so many threads, of the 64 that it should, and then `after`.
std::string doubling(int threads, const std::string &after = "");

class Disturbed : public testing::Test {
 protected:
  Disturbed();

  /// A cache that the test may spoil. With `sharesFrontEnd` its headers and its warm processes are
  /// still those of all other tests, as parsing PyTorch takes a minute. It then starts with a
  /// copy of their CPU shim.
  void useOwnCache(bool sharesFrontEnd = false);

  /// The program, after whatever comes `before` it.
  Command command(const Arguments &arguments, Arguments before = {}) const;
  Finished run(const Arguments &arguments) const { return must(runCommand(command(arguments))); }
  /// Runs a script in which "$@" is the program with its arguments.
  Finished runWithin(const std::string &script, const Arguments &arguments,
                     Arguments beforeShell = {}) const;
  /// Its standard output goes to the file "output".
  Child start(const Arguments &arguments) const;
  /// Its status, as waitpid gives it.
  static int await(const Child &child);

  /// The command lines of the processes that came of this test's runs.
  std::map<pid_t, std::string> processes(bool warm = false) const;

  /// Writes the corpus anew, with no label, build or recording. It has info JSON and a table. With
  /// `extensions` it has kernels that run on the CPU too.
  void resetCorpus(bool extensions) const;
  Arguments triageCorpus() const;
  Snapshot snapshot() const;
  /// What a run leaves on a new corpus. It then resets that.
  Snapshot undisturbed(bool extensions) const;

  const TestFolder folder_;
  const Path corpus_ = folder_ / "corpus", kernels_ = corpus_ / "set", scratch_ = folder_ / "tmp";
  const Path task_;
  std::map<std::string, std::string> environment_;
};

}  // namespace cutriage
