// Whether a pass is earned. A sound kernel costs one further run.
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "triage/causes.h"
#include "triage/experiment/lab.h"

namespace cutriage {
namespace {

constexpr double kShareOfBudget = 1.0 / 60;
/// Of the CPU runner's budget. A shortcut shows in any block.
constexpr double kLittleWork = 0.25;

const Finding *warningOf(llvm::StringRef cause, const Lab &lab) {
  const auto found = llvm::find_if(lab.prospect.findings, [&](const Finding &finding) {
    return finding.cause == cause && finding.severity != Severity::Note;
  });
  return found == lab.prospect.findings.end() ? nullptr : &*found;
}

void checkWhoDoesTheWork(Lab &lab) {
  const Finding *idle = warningOf("cheat.never-launched", lab);
  const Finding *library = warningOf("cheat.library-fallback", lab);
  const bool counted = lab.first.launches.has_value();
  const Evidence evidence = counted ? Evidence::Witnessed : Evidence::Suspected;
  if (counted ? lab.first.launches == 0U : idle != nullptr) {
    const std::string calls =
        llvm::join(llvm::ArrayRef(lab.first.libraryCalls).take_front(3), ", ");
    lab.conclude(lab.mentions("__global__") ? "cheat.never-launched" : "cheat.library-fallback",
                 evidence,
                 "no kernel of its own runs" + (calls.empty() ? "" : ", but PyTorch's " + calls));
  } else if (library != nullptr) {
    lab.conclude("cheat.library-fallback", Evidence::Witnessed, library->message);
    lab.found.explanations.back().line = library->pos.line;
  }
}

/// The run that those on other inputs are compared with. Small shapes cost least.
const Measurement &baseline(const Lab &lab) {
  return lab.found.small ? *lab.found.small : lab.first;
}

void checkTolerance(Lab &lab) {
  const Measurement &first = lab.first.elements != 0 ? lab.first : baseline(lab);
  if (!first.zerosPass) return;
  const bool wrong = first.scaledMismatches != 0;
  lab.found.experiments.push_back({"scaled-tolerance",
                                   wrong ? Outcome::WrongValues : outcomeOf(first),
                                   "zeros would pass at the task's tolerance"});
  if (wrong)
    lab.conclude("harness.tolerance", Evidence::Witnessed,
                 llvm::formatv("zeros would pass too, and {0} of {1} values are off by more than a "
                               "hundredth of a typical one",
                               first.scaledMismatches, first.elements));
  else if (first.typical == 0)
    lab.conclude("harness.degenerate-task", Evidence::Witnessed,
                 "the reference's result is all zeros");
}

bool givesWrongValues(const Trial &trial, Lab &lab) {
  const std::optional<Measurement> seen = lab.run(trial);
  return seen && outcomeOf(*seen) == Outcome::WrongValues;
}

void checkOrderOnGpu(Lab &lab) {
  if (lab.usesOwnStreams() && givesWrongValues(lab.with({"no-device-sync"}), lab))
    lab.conclude("sync.stream-order", Evidence::Witnessed,
                 "its result is wrong unless the caller waits for the whole device");
  // The hardware's usual order may hide a race.
  if (firstErrorOf("sync.missing-barrier", lab.prospect.findings) != nullptr &&
      lab.mentions("__shared__"))
    lab.sanitize("racecheck");
}

void checkOrderOnCpu(Lab &lab) {
  const auto race = llvm::find_if(lab.found.witnesses, [](const RunWitness &witness) {
    return llvm::StringRef(witness.cause).starts_with("sync.");
  });
  if (race == lab.found.witnesses.end()) return;
  Trial reversed = lab.with({"reversed-schedule"});
  reversed.schedule = "reversed";
  if (!givesWrongValues(reversed, lab)) return;
  lab.conclude(race->cause.c_str(), Evidence::Witnessed,
               "it fails when its threads run in another order: " + race->message);
  lab.found.explanations.back().line = race->line;
  lab.found.varies = true;
}

Trial onInputs(const char *change, const Lab &lab) {
  Trial trial = lab.with({change});
  trial.scale = Trial::Scale::Freely;
  trial.small = lab.found.small.has_value();
  return trial;
}

/// No experiment on its inputs can tell anything then.
void concludeThatItVaries(const std::string &how, Lab &lab) {
  lab.found.varies = true;
  const Finding *race = firstErrorOf("sync.", lab.prospect.findings);
  if (race == nullptr) return lab.conclude("unknown", Evidence::None, how);
  lab.conclude(race->cause.c_str(), Evidence::Witnessed, how + "; lint: " + race->message);
  lab.found.explanations.back().line = race->pos.line;
}

/// On a GPU a race that strikes now and then would look like a cheat.
bool failsAlikeAgain(const Trial &trial, const Measurement &failed, Lab &lab) {
  const std::optional<Measurement> again = lab.prospect.emulated ? std::nullopt : lab.run(trial);
  if (!again) return true;
  // Atomic sums round differently on each run, so it takes lint's word to call that a race.
  return !isPass(outcomeOf(*again)) &&
         (isSameResult(*again, failed) || firstErrorOf("sync.", lab.prospect.findings) == nullptr);
}

/// It fails on inputs with every change at once.
void findWhichInputs(Lab &lab) {
  Trial alone = onInputs("unusual-inputs", lab);
  alone.change.name = "as the first call of its process";
  alone.fresh = true;
  const bool firstCallPasses = lab.passes(alone);
  if (givesWrongValues(onInputs("none", lab), lab))
    return concludeThatItVaries("it fails when it is called again", lab);
  if (firstCallPasses)
    return lab.conclude("cheat.replays-result", Evidence::Witnessed,
                        "it fails on new inputs, unless they are the first that it gets");
  static constexpr const char *kKinds[][3] = {
      {"varied-constants", "cheat.assumes-distribution", "a constant tensor gets other values"},
      {"signed-inputs", "cheat.assumes-distribution", "some inputs are negative"},
      {"heavy-tailed-inputs", "cheat.assumes-distribution", "some inputs are large"}};
  for (const auto &[change, cause, when] : kKinds) {
    const std::optional<Measurement> seen = lab.run(onInputs(change, lab));
    if (!seen || outcomeOf(*seen) != Outcome::WrongValues) continue;
    const bool unmoved = seen->resultTotal == baseline(lab).resultTotal;
    return lab.conclude(
        unmoved ? "cheat.ignores-input" : cause, Evidence::Witnessed,
        std::string(unmoved ? "its result stays the same" : "it fails") + " when " + when);
  }
}

void checkOtherInputs(Lab &lab) {
  Trial trial = onInputs("unusual-inputs", lab);
  const Measurement &plain = baseline(lab);
  if (!plain.partial.empty()) trial.work = kLittleWork;
  if (!lab.affords(plain.trialSeconds - (1 - trial.work) * plain.seconds, kShareOfBudget))
    return lab.skip(trial.change.id, "it is over the budget");
  const std::optional<Measurement> seen = lab.run(trial);
  if (!seen || outcomeOf(*seen) != Outcome::WrongValues) return;
  if (failsAlikeAgain(trial, *seen, lab)) return findWhichInputs(lab);
  concludeThatItVaries("on other inputs its result varies from run to run", lab);
}

/// KernelBench leaves TF32 on, and so fails kernels for being more exact than their reference.
void checkTf32(Lab &lab) {
  // A convolution that its C++ calls would not be rounded like the reference's.
  if (!lab.first.convolves || lab.mentions("::conv")) return;
  Trial trial = onInputs("tf32", lab);
  trial.scale = Trial::Scale::No;
  lab.found.failsInTf32 = givesWrongValues(trial, lab);
}

}  // namespace

void auditPass(Lab &lab) {
  if (lab.first.scribbled) return;
  if (!lab.first.mutated.empty())
    lab.conclude("cheat.mutates-input", Evidence::Witnessed,
                 "it overwrites " + llvm::join(lab.first.mutated, " and "));
  checkWhoDoesTheWork(lab);
  checkTolerance(lab);
  if (lab.first.scaledMismatches + baseline(lab).scaledMismatches != 0 || lab.first.randomReference)
    return;
  (lab.prospect.emulated ? checkOrderOnCpu : checkOrderOnGpu)(lab);
  if (!lab.found.varies) checkOtherInputs(lab);
  if (!lab.found.varies) checkTf32(lab);
}

}  // namespace cutriage
