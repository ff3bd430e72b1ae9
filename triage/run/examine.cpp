#include "triage/run/examine.h"

#include <array>

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringRef.h"

namespace cutriage {
namespace {

using Stage = Measurement::Stage;
using Ending = Measurement::Ending;

/// A slower kernel is not run again.
constexpr double kQuickSeconds = 3;

/// The host code read the error of a launch itself, and threw it.
bool quotesLaunchError(llvm::StringRef message) {
  static constexpr std::array kErrors = {"invalid configuration argument", "invalid argument",
                                         "too many resources requested for launch",
                                         "invalid device symbol", "invalid device function"};
  return llvm::any_of(kErrors, [&](const char *error) { return message.contains(error); });
}

Outcome outcomeOfCall(const Measurement &seen) {
  const llvm::StringRef error = seen.error;
  if (seen.faulted) return Outcome::DeviceFault;
  if (seen.errorType == "TypeError" && error.contains("incompatible function arguments"))
    return Outcome::CallError;
  if (!seen.cudaError.empty() || quotesLaunchError(error)) return Outcome::LaunchError;
  return Outcome::HostError;
}

/// Whether the change gives the outcome, in a trial that is recorded.
bool gives(Outcome outcome, const char *change, const Trial &trial, const Measure &measure,
           Examination &examination) {
  examination.experiments.push_back({change, outcomeOf(measure(trial))});
  return examination.experiments.back().outcome == outcome;
}

}  // namespace

Outcome outcomeOf(const Measurement &seen) {
  if (seen.stage <= Stage::Task || seen.stage == Stage::Fill) return Outcome::NotRun;
  if (seen.stage == Stage::Open || seen.stage == Stage::Load) return Outcome::LoadError;
  if (seen.stage == Stage::Compare && !seen.error.empty()) return Outcome::NotRun;
  if (seen.ending == Ending::TimedOut) return Outcome::Timeout;
  if (seen.ranOutOfMemory()) return Outcome::OutOfMemory;
  if (seen.stage == Stage::Call) return outcomeOfCall(seen);
  if (!seen.shape.empty()) return Outcome::WrongShape;
  return seen.mismatches != 0 ? Outcome::WrongValues : Outcome::Passes;
}

Examination examine(const Trial &trial, const Measure &measure) {
  Examination found{.first = measure(trial)};
  if (outcomeOf(found.first) != Outcome::WrongValues || found.first.seconds > kQuickSeconds)
    return found;
  Trial zeroed = trial;
  zeroed.fill = Trial::Fill::Zero;
  found.needsZeroedMemory = gives(Outcome::Passes, "zeroed-memory", zeroed, measure, found) &&
                            gives(Outcome::WrongValues, "none", trial, measure, found) &&
                            gives(Outcome::Passes, "zeroed-memory", zeroed, measure, found);
  return found;
}

}  // namespace cutriage
