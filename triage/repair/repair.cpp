#include "triage/repair/repair.h"

#include <algorithm>

#include "llvm/ADT/STLExtras.h"
#include "rules/fix.h"
#include "rules/taxonomy.h"
#include "support/diff.h"
#include "triage/diagnose/causes.h"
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
  const auto errors = [](const LintResult &lint, const std::string &cause) {
    return llvm::count_if(lint.findings, [&](const Finding &finding) {
      return isError(finding) && finding.cause == cause;
    });
  };
  const auto isNew = [&](const Finding &finding) {
    return isError(finding) && finding.cause != kUnknownCause &&
           errors(before, finding.cause) == 0 && familyOf(finding.cause) != "logic";
  };
  // What stopped the call has hidden any bug behind it.
  const bool hidOthers = llvm::is_contained({"build", "interface"}, familyOf(suspect.cause));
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
    if (canCause(finding.cause, label.outcome) &&
        (isError(finding) ||
         (finding.severity == Severity::Warning && finding.fix && !finding.witness.empty())))
      suspects.push_back(finding);
  if (label.outcome == Outcome::CompileError) return suspects;
  const auto add = [&](const std::string &cause, unsigned line) {
    if (std::ranges::count(suspects, cause, &Finding::cause) == 0)
      suspects.push_back({.cause = cause, .pos = {line}});
  };
  for (const RunWitness &witness : label.witnesses)
    add(witness.cause, std::max(witness.line, witness.otherLine));
  if (label.rootCause) add(*label.rootCause, label.line);
  if (label.pattern && label.pattern->values == "offset") add("numeric.wrong-identity", 0);
  return suspects;
}

bool mendsRace(const Repair &repair) {
  return llvm::any_of(repair.causes,
                      [](const std::string &cause) { return familyOf(cause) == "sync"; });
}

/// A schedule that runs one thread after another loses no update, so it passes a useless barrier.
bool leavesRace(const Repair &repair, const Measurement &patched) {
  const auto isLeft = [&](const RunWitness &witness) {
    return llvm::is_contained(repair.causes, witness.cause) ||
           llvm::is_contained(
               {"sync.missing-barrier", "sync.global-race", "sync.non-atomic-update"},
               witness.cause);
  };
  return mendsRace(repair) && llvm::any_of(patched.witnesses, isLeft);
}

/// The label's cause yields to one that a patch has shown, and stays on record.
void promote(const Repair &repair, Evidence evidence, Label &label) {
  const bool confirmed = llvm::is_contained(repair.causes, label.rootCause);
  if (!confirmed) {
    // Zeroed memory also hides a read that comes before its write.
    const bool cameOfRace = label.rootCause == "memory.uninitialized-read" && mendsRace(repair);
    if (label.evidence == Evidence::Proven && !cameOfRace) return;
    if (label.evidence <= Evidence::Witnessed)
      label.otherCauses.push_back({*label.rootCause, Evidence::Witnessed, label.line,
                                   cameOfRace ? "the patch mends this too"
                                              : "the kernel passes though this is left as it is"});
    label.rootCause = repair.causes.front();
    label.line = repair.line;
  }
  label.evidence = confirmed ? std::min(label.evidence, evidence) : evidence;
  std::erase_if(label.otherCauses,
                [&](const Explanation &other) { return other.cause == label.rootCause; });
  for (const std::string &cause : repair.causes)
    if (cause != label.rootCause &&
        std::ranges::count(label.otherCauses, cause, &Explanation::cause) == 0)
      label.otherCauses.push_back({cause, Evidence::Witnessed, 0, "the patch mends this too"});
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
      label.rootCause == "numeric.rounding" || label.rootCause == "numeric.overflow" ||
      (label.pattern && label.pattern->values == "not-finite" && label.rootCause == kUnknownCause);
  if (label.outcome == Outcome::WrongValues && mayBeFastMath)
    repairs.push_back({source, "build without fast math", {"numeric.fast-math"}, 0, false});
  return repairs;
}

bool tryRepair(const RepairTrial &trial, const Measure &measure, Label &label) {
  const Repair &repair = trial.repair;
  Measurement seen;
  const auto run = [&](Trial made, const std::string &change, const std::string &detail) {
    made.change = {change};
    seen = runTrials(made, measure);
    label.experiments.push_back({change, outcomeOf(seen), detail});
    return label.experiments.back().outcome;
  };
  const char *change = repair.fastMath ? "patch" : "no-fast-math";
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
  const bool failsAgain = !mayVary || isFailure(run(*trial.unpatched, "none", ""));
  const bool proves = failsAgain && patch.outcome == Outcome::Passes && repair.causes.size() == 1;
  promote(repair, proves ? Evidence::Proven : Evidence::Witnessed, label);
  return true;
}

}  // namespace cutriage
