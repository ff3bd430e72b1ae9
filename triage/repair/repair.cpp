#include "triage/repair/repair.h"

#include <algorithm>

#include "llvm/ADT/STLExtras.h"
#include "support/diff.h"
#include "triage/diagnose/examine.h"
#include "triage/diagnose/verdict.h"

namespace cutriage {
namespace {

bool mendsRace(const Repair &repair) {
  return llvm::any_of(repair.causes, [](Cause cause) { return familyOf(cause) == Family::Sync; });
}

/// A schedule that runs one thread after another loses no update, so it passes a useless barrier.
bool leavesRace(const Repair &repair, const Measurement &patched) {
  const auto isLeft = [&](const RunWitness &witness) {
    return llvm::is_contained(repair.causes, witness.cause) ||
           llvm::is_contained({Cause::MissingBarrier, Cause::GlobalRace, Cause::NonAtomicUpdate},
                              witness.cause);
  };
  return mendsRace(repair) && llvm::any_of(patched.witnesses, isLeft);
}

/// A line that had to change is better evidence than one on which the fault only shows.
void moveToChange(const Repair &repair, Observation &mended) {
  const std::vector<unsigned> &lines = repair.changedLines;
  if (lines.empty() || repair.causes.size() != 1 || llvm::is_contained(lines, mended.line)) return;
  std::vector<RelatedLine> &related = mended.pointers.related;
  std::erase_if(related, [&](const RelatedLine &one) { return one.line == lines.front(); });
  if (mended.line != 0) related.insert(related.begin(), {mended.line, "the fault shows here"});
  mended.line = lines.front();
}

/// The label's cause stays on record where it yields to the patch's.
Observations observePatch(const Repair &repair, Evidence evidence, const Label &label) {
  const Cause before = label.rootCause.value_or(Cause::Unknown);
  const bool confirms = llvm::is_contained(repair.causes, before);
  Observation mended{Sign::PatchMends, "", repair.causes.front(), repair.line, evidence};
  if (confirms)
    mended = {Sign::PatchMends, "", before, label.line, std::min(label.evidence, evidence)};
  if (confirms || label.evidence > Evidence::Witnessed) mended.pointers = label.pointers;
  moveToChange(repair, mended);
  Observations all = {mended};
  for (const Cause cause : repair.causes) all.push_back({Sign::PatchMendsToo, "", cause});
  if (confirms) return all;
  // Zeroed memory also hides a read that comes before its write.
  const bool cameOfRace = before == Cause::UninitializedRead && mendsRace(repair);
  const Sign left =
      label.evidence == Evidence::Proven ? Sign::ProvenBeforePatch : Sign::LeftByPatch;
  if (label.evidence <= Evidence::Witnessed)
    all.push_back({cameOfRace ? Sign::PatchMendsToo : left, "", before, label.line,
                   Evidence::Proven, label.pointers});
  return all;
}

/// Why a pass does not count; else empty. Of many edits that are tried, one may pass by luck.
std::string objectionTo(const Repair &repair, const Examination &examined, const Label &verdict) {
  const Cause cause = verdict.rootCause.value_or(Cause::Unknown);
  if (familyOf(cause) == Family::Cheat) return "it is " + idOf(cause);
  if (!repair.isSearched) return "";
  if (cause == Cause::Tolerance || cause == Cause::DegenerateTask ||
      familyOf(cause) == Family::Memory)
    return "it is " + idOf(cause);
  if (examined.failureWhenSmall) return "it fails on small shapes";
  return examined.first.elements == 0 && !examined.small ? "no value could be compared" : "";
}

}  // namespace

std::optional<Repair> withoutFastMath(const std::string &source, const Label &label) {
  const bool mayBeFastMath =
      label.rootCause == Cause::Rounding || label.rootCause == Cause::Overflow ||
      (label.pattern && label.pattern->values == "not-finite" && label.rootCause == Cause::Unknown);
  if (label.outcome != Outcome::WrongValues || !mayBeFastMath) return std::nullopt;
  return Repair{source, "build without fast math", {Cause::FastMath}, 0, false};
}

bool tryRepair(const RepairTrial &trial, const Measure &measure, Label &label) {
  const Repair &repair = trial.repair;
  Measurement seen;
  const auto run = [&](Trial made, ExperimentKind change, const std::string &detail) {
    made.change = {change};
    seen = runTrials(made, measure);
    label.experiments.push_back(recordOf(change, outcomeOf(seen), detail));
    return label.experiments.back().outcome;
  };
  const auto refuse = [&](const std::string &why) {
    label.experiments.back().detail += ": " + why;
    return false;
  };
  const ExperimentKind change = repair.fastMath ? experiment::kPatch : experiment::kNoFastMath;
  // First as the kernel failed, but on other inputs. Where zeros would pass, so would many a wrong
  // patch.
  Trial patched = trial.patched;
  patched.harness.seed += patched.harness.trials;
  patched.scale = Trial::Scale::Tighter;
  const bool reorders = trial.emulated && mendsRace(repair);
  if (reorders) patched.schedule = "in-order";
  Patch patch{repair.message, repair.causes, run(patched, change, repair.message),
              unifiedDiff(patched.candidate.empty() ? "kernel.cu" : "kernel.py", trial.original,
                          repair.source)};
  if (isPass(patch.outcome) && leavesRace(repair, seen)) return refuse("a race is still there");
  if (isPass(patch.outcome) && reorders) {
    patched.schedule = "reversed";
    patch.outcome = run(patched, change, "in the reversed schedule");
  }
  if (isPass(patch.outcome)) {
    // Then as any kernel is judged: at the task's full size, and with the checks for cheats.
    Trial whole = trial.patched;
    whole.harness.seed += 2 * whole.harness.trials;
    std::tie(whole.small, whole.work, whole.gridSides) =
        std::tuple(false, 1, std::vector<unsigned>());
    const Examination examined = examine(
        whole, {.source = repair.source, .budget = trial.budget, .emulated = trial.emulated},
        measure);
    Label verdict;
    judgeRun(examined, verdict);
    patch.outcome = verdict.outcome;
    label.experiments.push_back(recordOf(change, patch.outcome, "again, as a kernel of its own"));
    if (const std::string why = objectionTo(repair, examined, verdict);
        isPass(patch.outcome) && !why.empty())
      return refuse(why);
  }
  const bool passes = isPass(patch.outcome);
  const bool nowCompiles =
      label.outcome == Outcome::CompileError && repair.isMechanical && !label.patch;
  if (repair.fastMath && (passes || nowCompiles)) label.patch = patch;
  if (!passes) return false;

  label.summary += (patch.outcome == Outcome::Passes ? "; it passes" : "; it passes in part") +
                   std::string(" with this change: ") + repair.message;
  // The patch proves nothing by a kernel that also passes now and then without it. The CPU runner
  // repeats itself, and a hang is not waited for twice.
  const bool mayVary = trial.unpatched && !trial.emulated && label.outcome != Outcome::Timeout &&
                       label.evidence != Evidence::Proven;
  const bool failsAgain = !mayVary || isFailure(run(*trial.unpatched, experiment::kRepeat, ""));
  const bool proves = failsAgain && patch.outcome == Outcome::Passes && repair.causes.size() == 1;
  const Evidence evidence = proves ? Evidence::Proven : Evidence::Witnessed;
  diagnose(observePatch(repair, std::max(evidence, repair.atBest), label), label);
  return true;
}

}  // namespace cutriage
