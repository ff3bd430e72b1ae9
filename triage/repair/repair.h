// Proposes patches for a kernel that failed, and judges them by what the patched kernel does.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "lint/linter.h"
#include "triage/run/trial.h"

namespace cutriage {

struct Repair {
  std::string source;
  std::string message;
  std::vector<Cause> causes;
  unsigned line = 0;     ///< Of the first cause, in the original.
  bool fastMath = true;  ///< False for the one repair that changes the flags and not the text.
};

/// Lints a text as the kernel would be. Nothing where it could not be looked at.
using LintText = std::function<std::optional<LintResult>(const std::string &)>;

/// A few that lint expects to compile, the smallest first. Lint sifts the guesses, so that little
/// is built in vain.
std::vector<Repair> proposeRepairs(const std::string &source, const Label &label,
                                   const LintText &lint);

/// A repair, and the trials that decide on it.
struct RepairTrial {
  const Repair &repair;
  const std::string &original;  ///< The source.
  Trial patched;
  std::optional<Trial> unpatched;  ///< Absent where the original did not build.
  bool emulated = false;
};

/// Records the experiments and, if the kernel now passes, the patch and the cause that it proves.
/// Returns whether it does. The outcome never changes.
bool tryRepair(const RepairTrial &trial, const Measure &measure, Label &label);

}  // namespace cutriage
