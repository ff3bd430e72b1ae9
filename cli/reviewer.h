// Lints a kernel under its project's settings, and tries its fixes in memory.
#pragma once

#include <mutex>

#include "lint/project/project.h"
#include "report/annotations.h"

namespace cutriage {

/// Works out a kernel's settings whenever they are wanted, so that none are held. Thread-safe.
class Settings {
 public:
  explicit Settings(ProjectOptions options) : project_(std::move(options)) {}
  llvm::Expected<KernelSettings> of(const Case &kernel);
  /// One that builds each kernel by these settings, which must outlive it.
  llvm::Expected<std::unique_ptr<Linter>> createLinter(LintOptions options);

 private:
  std::mutex mutex_;
  Project project_;
};

/// One text of a kernel, with the findings that count.
struct Version : LintedFile {
  size_t suppressed = 0;
  size_t fixed = 0;
  std::string bytes;     ///< Only where fixes are wanted.
  std::string obstacle;  ///< Why further fixes were undone; else empty.
};

struct Reviewer {
  llvm::Expected<Version> lint(const Case &kernel) const;
  /// `version` has its `bytes`.
  Version withFixes(const Case &kernel, Version version) const;

  Settings &settings;
  Linter &linter;
  bool unsafeFixes = false;
};

/// For a server: it reads the project's files anew, as they may have changed since the last time.
/// With `unlessExcluded`, a file that the config excludes has no findings.
llvm::Expected<Version> lintAfresh(const Case &kernel, const ProjectOptions &project,
                                   const LintOptions &options, bool unlessExcluded = false);

}  // namespace cutriage
