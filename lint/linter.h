// Lints one kernel: records its task, has a warm front end analyse it, and runs the rules.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "analyzer/frontend/build_flags.h"
#include "corpus/case.h"
#include "corpus/harness.h"
#include "lint/trail.h"
#include "rules/finding.h"

namespace cutriage {

struct Reading;

struct LintResult {
  enum class Analysis { Complete, Partial, None };
  bool compiles = false;
  Analysis analysis = Analysis::None;
  std::string reason;  ///< Why the analysis is not complete.
  std::vector<Finding> findings;
  uint64_t constantBytes = 0;  ///< For packing batches.
  /// A fault of the input that the result works around, such as a task that does not import.
  std::string inputProblem;
  /// No other compiler should be given it: it passed a limit, or needs what may not be read.
  bool refused = false;
  std::string effects;                     ///< Of a traced call; see candidate/effects.h.
  std::shared_ptr<const Reading> reading;  ///< What is built, unless it is just this file.
  Trail trail;
};

/// The calls that a kernel's project declares. An option's call takes their place.
struct ProjectCalls {
  std::vector<std::string> calls;  ///< Each holds for the files that have its function.
  bool inComments = false;         ///< The kernel's own comments are read too.
};

struct LintOptions {
  unsigned cpuSeconds = 60;  ///< For one kernel.
  bool trace = false;        ///< Runs a candidate's Python, to learn its extensions' arguments.
  bool debugs = true;        ///< Has the debugger explain a wrong result, which takes seconds.
  HarnessOptions harness;
  /// Where a project builds its files in its own way. Called from every job.
  std::function<BuildFlags(const Case &)> flagsOf;
  std::vector<std::string> calls;  ///< In the form of --call.
  std::string entry;               ///< The one function to follow.
  std::function<ProjectCalls(const Case &)> projectCallsOf;
};

class Linter {
 public:
  /// An error names the missing dependency, or the call that is malformed.
  static llvm::Expected<std::unique_ptr<Linter>> create(const LintOptions &options = {});
  virtual ~Linter() = default;

  /// Reads a task ahead of its kernels, so that their jobs need not all wait for it. Thread-safe.
  virtual void prepare(const Path & /*task*/) {}

  /// Thread-safe: each calling thread is one job. An error means that the kernel was not looked at.
  virtual llvm::Expected<LintResult> lint(const Case &kernel) = 0;
};

/// The exit status if the arguments are those with which a Linter starts its warm front end; else
/// nothing. Call it first in `main`.
std::optional<int> serveLintJobs(int argc, const char *const *argv);

}  // namespace cutriage
