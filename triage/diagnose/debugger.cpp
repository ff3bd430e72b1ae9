// Runs the debugger on a kernel with wrong values, on shapes as small as still show them.
#include "llvm/ADT/STLExtras.h"
#include "triage/diagnose/lab.h"

namespace cutriage {
namespace {

/// The debugger keeps every step of the reference in float64.
constexpr uint64_t kMostDebuggedBytes = uint64_t{64} << 20;

/// Small shapes may break a kernel in a new way, which says nothing of its own failure.
bool failsAlike(const Measurement &small, const Lab &lab) {
  const auto isNew = [&](const RunWitness &record) {
    return familyOf(record.cause) != Family::Sync &&
           std::ranges::count(lab.found.witnesses, record.cause, &RunWitness::cause) == 0 &&
           firstErrorOf(Family::Memory, lab.prospect.findings) == nullptr;
  };
  return (outcomeOf(small) == Outcome::WrongValues || small.mistake) &&
         (small.reduced == lab.first.reduced || llvm::none_of(small.witnesses, isNew));
}

}  // namespace

bool byDebugger(Lab &lab) {
  if (!lab.prospect.emulate || lab.prospect.budget.runs == 0) return false;
  Trial trial = lab.with(experiment::kDebugger);
  trial.small = trial.tiny = true;
  if (trial.gridSides.empty()) trial.gridSides = lab.first.gridSides;
  Measurement seen = lab.prospect.emulate(trial);
  // A bug may need more data than that to show.
  const bool mayGoWhole = !lab.found.trial.small && lab.first.taskBytes <= kMostDebuggedBytes;
  while (!failsAlike(seen, lab) && seen.unsupported.empty() && seen.inapplicable.empty() &&
         (!seen.reduced.empty() || !seen.error.empty()) &&
         (trial.tiny || (trial.small && mayGoWhole))) {
    trial.small = std::exchange(trial.tiny, false);
    seen = lab.prospect.emulate(trial);
  }
  const bool counts = seen.mistake && failsAlike(seen, lab);
  const std::string hindrance = seen.unsupported + seen.inapplicable + seen.undebugged;
  lab.found.experiments.push_back(
      recordOf(trial.change.kind, outcomeOf(seen), hindrance.empty() ? seen.reduced : hindrance));
  if (!counts) return false;

  auto &[cause, evidence, line, message, pointers] = *seen.mistake;
  if (pointers.element && !seen.reduced.empty()) pointers.element->tensor += " on small shapes";
  const bool mostAreNumbers = 2 * lab.first.notFinite < lab.first.mismatches;
  const Sign sign = cause == Cause::Unknown           ? Sign::PartsAt
                    : evidence == Evidence::Suspected ? Sign::MayPart
                    : mostAreNumbers                  ? Sign::Parts
                                                      : Sign::PartsBesideNan;
  lab.observe({sign, message, cause, line, evidence, pointers});
  return sign == Sign::Parts || sign == Sign::PartsBesideNan;
}

}  // namespace cutriage
