#include "triage/repair/repair.h"

#include <algorithm>

#include "llvm/ADT/STLExtras.h"
#include "rules/fix.h"
#include "support/diff.h"
#include "triage/diagnose/examine.h"
#include "triage/repair/guesses.h"

namespace cutriage {
namespace {

constexpr size_t kMostRepairs = 3;
constexpr size_t kMostSteps = 6;
constexpr unsigned kMostLints = 16;

bool isError(const Finding &finding) { return finding.severity == Severity::Error; }

/// A text on its way to being mended, and what lint says of it.
struct Draft {
  Repair repair;
  LintResult lint;
};

/// Lint has run a thread of it, and got a wrong value.
bool isStillWrong(const LintResult &lint) {
  return llvm::any_of(lint.findings, [](const Finding &finding) {
    return isError(finding) && finding.rule == "wrong-result";
  });
}

bool improves(const LintResult &after, const LintResult &before, const Finding &suspect) {
  if (!before.compiles)
    return after.compiles || llvm::any_of(after.findings, [&](const Finding &finding) {
             return isError(finding) && finding.pos.line > suspect.pos.line;
           });
  const auto errors = [](const LintResult &lint, Cause cause) {
    return llvm::count_if(lint.findings, [&](const Finding &finding) {
      return isError(finding) && finding.cause == cause;
    });
  };
  const auto isNew = [&](const Finding &finding) {
    return isError(finding) && finding.cause != Cause::Unknown &&
           errors(before, finding.cause) == 0 && familyOf(finding.cause) != Family::Logic;
  };
  // What stopped the call has hidden any bug behind it.
  const bool hidOthers =
      llvm::is_contained({Family::Build, Family::Interface}, familyOf(suspect.cause));
  const auto known = errors(before, suspect.cause);
  return after.compiles && (hidOthers || llvm::none_of(after.findings, isNew)) &&
         (known == 0 || errors(after, suspect.cause) < known);
}

class Mender {
 public:
  explicit Mender(const LintText &lint) : lint_(lint) {}

  /// By the suspect's own fix, or else by the first guess that lint approves of.
  std::optional<Draft> mend(const Draft &draft, const Finding &suspect) {
    const auto findRewrites = [&] {
      return lint_(draft.repair.source).value_or(LintResult()).rewrites;
    };
    std::vector<Fix> fixes = guessFixes(findRewrites, suspect.cause, suspect.pos.line);
    if (suspect.fix) fixes.insert(fixes.begin(), *suspect.fix);
    std::optional<Draft> best;
    for (const Fix &fix : fixes) {
      FixedSource fixed = applyFixes(draft.repair.source, {fix});
      if (fixed.applied == 0 || lints_++ >= kMostLints) continue;
      std::optional<LintResult> lint = lint_(fixed.text);
      if (!lint || !improves(*lint, draft.lint, suspect)) continue;
      const bool promising = !isStillWrong(*lint);
      if (!best || promising) best = {extended(draft.repair, fix, suspect), std::move(*lint)};
      if (promising || !draft.lint.compiles) break;
    }
    return best;
  }

 private:
  static Repair extended(Repair repair, const Fix &fix, const Finding &suspect) {
    repair.source = applyFixes(repair.source, {fix}).text;
    if (repair.causes.empty()) repair.line = suspect.pos.line;
    if (repair.message.find(fix.message) == std::string::npos)
      repair.message += (repair.message.empty() ? "" : ", and ") + fix.message;
    if (!llvm::is_contained(repair.causes, suspect.cause)) repair.causes.push_back(suspect.cause);
    return repair;
  }

  const LintText &lint_;
  unsigned lints_ = 0;
};

/// What lint or the run holds against the kernel and can have brought its outcome about.
std::vector<Finding> suspectsIn(const Label &label) {
  std::vector<Finding> suspects;
  for (const Finding &finding : label.findings)
    if (causesOf(label.outcome).has(finding.cause) &&
        (isError(finding) ||
         (finding.severity == Severity::Warning && finding.fix && !finding.witness.empty())))
      suspects.push_back(finding);
  if (label.outcome == Outcome::CompileError) return suspects;
  const auto add = [&](Cause cause, unsigned line) {
    if (std::ranges::count(suspects, cause, &Finding::cause) == 0)
      suspects.push_back({.cause = cause, .pos = {line}});
  };
  for (const RunWitness &witness : label.witnesses)
    add(witness.cause, std::max(witness.line, witness.otherLine));
  if (label.rootCause) add(*label.rootCause, label.line);
  if (label.pattern && label.pattern->values == "offset") add(Cause::WrongIdentity, 0);
  return suspects;
}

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

/// The label's cause stays on record where it yields to the patch's.
Observations observePatch(const Repair &repair, Evidence evidence, const Label &label) {
  const Cause before = label.rootCause.value_or(Cause::Unknown);
  Observations all;
  for (const Cause cause : repair.causes) all.push_back({Sign::PatchMendsToo, "", cause});
  if (llvm::is_contained(repair.causes, before)) {
    all.push_back({Sign::PatchMends, "", before, label.line, std::min(label.evidence, evidence),
                   label.pointers});
    return all;
  }
  all.push_back({Sign::PatchMends, "", repair.causes.front(), repair.line, evidence});
  // Zeroed memory also hides a read that comes before its write.
  const bool cameOfRace = before == Cause::UninitializedRead && mendsRace(repair);
  const Sign left =
      label.evidence == Evidence::Proven ? Sign::ProvenBeforePatch : Sign::LeftByPatch;
  if (label.evidence <= Evidence::Witnessed)
    all.push_back({cameOfRace ? Sign::PatchMendsToo : left, "", before, label.line});
  return all;
}

}  // namespace

std::vector<Repair> proposeRepairs(const std::string &source, const Label &label,
                                   const LintText &lint) {
  const bool compiles = label.outcome != Outcome::CompileError;
  const Draft original{{.source = source}, {.compiles = compiles, .findings = label.findings}};
  Mender mender(lint);
  std::vector<Repair> repairs;
  for (const Finding &suspect : suspectsIn(label)) {
    std::optional<Draft> draft = mender.mend(original, suspect);
    if (draft && !compiles) draft->repair.causes = {label.rootCause.value_or(suspect.cause)};
    for (size_t step = 0; draft && step < kMostSteps && repairs.size() < kMostRepairs; ++step) {
      const Finding *next = firstErrorFor(Outcome::NotRun, draft->lint.findings);
      // One fix for each place of the same bug is still one change.
      const bool more = next != nullptr && next->cause == draft->repair.causes.back();
      if (draft->lint.compiles && !(compiles && (more || isStillWrong(draft->lint))) &&
          std::ranges::count(repairs, draft->repair.source, &Repair::source) == 0)
        repairs.push_back(draft->repair);
      draft = next != nullptr ? mender.mend(*draft, *next) : std::nullopt;
    }
  }
  const bool mayBeFastMath =
      label.rootCause == Cause::Rounding || label.rootCause == Cause::Overflow ||
      (label.pattern && label.pattern->values == "not-finite" && label.rootCause == Cause::Unknown);
  if (label.outcome == Outcome::WrongValues && mayBeFastMath)
    repairs.push_back({source, "build without fast math", {Cause::FastMath}, 0, false});
  return repairs;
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
  const ExperimentKind change = repair.fastMath ? experiment::kPatch : experiment::kNoFastMath;
  // Where zeros would pass, so would many a wrong patch.
  Trial patched = trial.patched;
  patched.scale = Trial::Scale::Tighter;
  const bool reorders = trial.emulated && mendsRace(repair);
  if (reorders) patched.schedule = "in-order";
  Patch patch{repair.message, repair.causes, run(patched, change, repair.message),
              unifiedDiff(patched.candidate.empty() ? "kernel.cu" : "kernel.py", trial.original,
                          repair.source)};
  if (isPass(patch.outcome) && leavesRace(repair, seen)) {
    label.experiments.back().detail += ": a race is still there";
    return false;
  }
  if (isPass(patch.outcome)) {
    if (reorders) patched.schedule = "reversed";
    patch.outcome = run(patched, change, reorders ? "in the reversed schedule" : "again");
  }
  const bool passes = isPass(patch.outcome);
  const bool nowCompiles = label.outcome == Outcome::CompileError && !label.patch;
  if (repair.fastMath && (passes || nowCompiles)) label.patch = patch;
  if (!passes) return false;

  label.summary += "; it passes with this change: " + repair.message;
  // The patch proves nothing by a kernel that also passes now and then without it. The CPU runner
  // repeats itself, and a hang is not waited for twice.
  const bool mayVary = trial.unpatched && !trial.emulated && label.outcome != Outcome::Timeout &&
                       label.evidence != Evidence::Proven;
  const bool failsAgain = !mayVary || isFailure(run(*trial.unpatched, experiment::kRepeat, ""));
  const bool proves = failsAgain && patch.outcome == Outcome::Passes && repair.causes.size() == 1;
  diagnose(observePatch(repair, proves ? Evidence::Proven : Evidence::Witnessed, label), label);
  return true;
}

}  // namespace cutriage
