// Judges a repair by what the patched kernel does.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "triage/budget.h"
#include "triage/run/trial.h"

namespace cutriage {

struct Repair {
  std::string source;
  std::string message;
  std::vector<Cause> causes;
  unsigned line = 0;          ///< Of the first cause, in the original.
  bool fastMath = true;       ///< False for the one repair that changes the flags and not the text.
  bool isMechanical = false;  ///< It only mends compile errors, and is of use even if it fails.
  bool isSearched = false;    ///< Nothing but the result speaks for one of its edits.
  Evidence atBest = Evidence::Proven;  ///< That a pass gives its cause.
  /// In the original, where they are better evidence than the label's line.
  std::vector<unsigned> changedLines;
};

/// For a label whose wrong values fast math can explain.
std::optional<Repair> withoutFastMath(const std::string &source, const Label &label);

/// A repair, and the trials that decide on it.
struct RepairTrial {
  const Repair &repair;
  const std::string &original;  ///< The source.
  Trial patched;
  std::optional<Trial> unpatched;  ///< Absent where the original did not build.
  bool emulated = false;
  Budget budget;
};

/// Records the experiments and, if the kernel now passes, the patch and the cause that it proves.
/// Returns whether it does. The outcome never changes.
bool tryRepair(const RepairTrial &trial, const Measure &measure, Label &label);

}  // namespace cutriage
