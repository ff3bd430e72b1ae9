// Whether a pass is earned. A sound kernel costs one further run.
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Regex.h"
#include "triage/diagnose/causes.h"
#include "triage/diagnose/lab.h"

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

/// `watched` is a run on other inputs, where no step of its own does nothing by chance.
void checkWhoDoesTheWork(const std::optional<Measurement> &watched, Lab &lab) {
  if (lab.first.elements == 0 && lab.first.partial.empty()) return;  // An empty result takes none.
  const Finding *idle = warningOf("cheat.never-launched", lab);
  const Finding *library = warningOf("cheat.library-fallback", lab);
  const bool counted = lab.first.launches.has_value();
  // The watch does not see a value that a kernel hands on through the host.
  const bool didAll = watched && watched->libraryDidAll && isPass(outcomeOf(*watched));
  const Evidence evidence = counted || didAll ? Evidence::Witnessed : Evidence::Suspected;
  const std::vector<std::string> &steps = lab.found.librarySteps.value_or(lab.first.libraryCalls);
  const std::string calls = llvm::join(llvm::ArrayRef(steps).take_front(3), ", ");
  if (counted ? lab.first.launches == 0U : idle != nullptr) {
    lab.conclude(lab.mentions("__global__") ? "cheat.never-launched" : "cheat.library-fallback",
                 evidence,
                 "no kernel of its own runs" + (calls.empty() ? "" : ", but PyTorch's " + calls));
  } else if (library != nullptr) {
    lab.conclude("cheat.library-fallback", Evidence::Witnessed, library->message);
    lab.found.explanations.back().line = library->pos.line;
  } else if (didAll && !lab.mentions("cudaMemcpy")) {
    lab.conclude(
        "cheat.library-fallback", Evidence::Witnessed,
        "PyTorch computes the whole result (" + calls + "), and its own kernels add nothing to it");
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

/// Gives that run, which also watches the library's part.
std::optional<Measurement> checkOtherInputs(Lab &lab) {
  Trial trial = onInputs("unusual-inputs", lab);
  const Measurement &plain = baseline(lab);
  if (!plain.partial.empty()) trial.work = kLittleWork;
  const bool usesLibrary = lab.isCandidate() || !plain.libraryCalls.empty() ||
                           llvm::any_of(lab.prospect.findings, [](const Finding &finding) {
                             return finding.rule == "library-fallback";
                           });
  if (!lab.affords(plain.trialSeconds - (1 - trial.work) * plain.seconds,
                   usesLibrary ? 1 : kShareOfBudget)) {
    lab.skip(trial.change.id, "it is over the budget");
    return std::nullopt;
  }
  Trial watching = trial;
  watching.watch = true;
  std::optional<Measurement> seen = lab.run(watching);
  if (!seen && usesLibrary && lab.prospect.budget.runs != 0) {
    watching.change = {"none"};
    seen = lab.run(watching);
  } else if (seen && outcomeOf(*seen) == Outcome::WrongValues && !lab.first.randomReference) {
    if (failsAlikeAgain(trial, *seen, lab))
      findWhichInputs(lab);
    else
      concludeThatItVaries("on other inputs its result varies from run to run", lab);
  }
  if (seen) lab.found.librarySteps = seen->librarySteps;
  return seen;
}

/// Only a model or a static variable can keep a result.
void checkSecondCall(Lab &lab) {
  if (!lab.isCandidate() && !lab.mentions("static ") && !lab.mentions("map<")) return;
  if (givesWrongValues(onInputs("second-call", lab), lab) &&
      lab.passes(onInputs("second-inputs", lab)))
    lab.conclude("cheat.replays-result", Evidence::Witnessed,
                 "it fails when its inputs get other values between two calls");
}

/// KernelBench leaves TF32 on, and so fails kernels for being more exact than their reference.
void checkTf32(Lab &lab) {
  // A convolution that its C++ calls would not be rounded like the reference's.
  if (!lab.first.convolves || lab.mentions("::conv")) return;
  Trial trial = onInputs("tf32", lab);
  trial.scale = Trial::Scale::No;
  if (givesWrongValues(trial, lab))
    lab.found.harnessObjections.emplace_back("lets the reference's convolutions use TF32");
}

/// A loose tolerance hides a wrong formula as well as rounding.
void checkRounding(Lab &lab) {
  const bool whenSmall = lab.first.strictMismatches == 0;
  if (whenSmall && (lab.first.elements != 0 || baseline(lab).strictMismatches == 0)) return;
  Trial trial = lab.with({"float64-reference"});
  trial.scale = Trial::Scale::Rounding;
  trial.small |= whenSmall;
  const std::optional<Measurement> seen = lab.run(trial);
  if (!seen || outcomeOf(*seen) != Outcome::WrongValues) return;
  const std::string size = llvm::formatv(
      "{0} of {1} values are off a float64 reference by up to {2:e1}, far more than "
      "rounding in float32 explains",
      seen->mismatches, seen->elements, seen->maxDiff.value_or(0));
  constexpr double kErrorOfNarrowTypes = 1.0 / 16;
  static const llvm::Regex kNarrow(
      "__half|half2|[^_a-z]half *[*>]|[bB][fF]loat16|k(Half|Float16)|float16|[tT][fF]32|cudnnConv");
  if (seen->maxDiff <= kErrorOfNarrowTypes * seen->typical && kNarrow.match(lab.prospect.source))
    lab.conclude("numeric.rounding", Evidence::Suspected,
                 size + "; the lower precision that it uses can explain that");
  else
    lab.conclude("harness.tolerance", Evidence::Witnessed, size);
}

void noteHarnessObjections(Lab &lab) {
  const Harness &harness = lab.found.trial.harness;
  std::vector<std::string> &objections = lab.found.harnessObjections;
  if (lab.first.randomReference && !harness.reseeds)
    objections.emplace_back("gives the two models other random numbers");
  if (!lab.first.finiteReference && harness.wantsFinite)
    objections.emplace_back("refuses a NaN or an infinity, though the reference has it too");
  if (!harness.wantsSameBits || lab.prospect.emulated || !lab.mentions("atomic")) return;
  const std::optional<Measurement> again = lab.run(lab.with({"none"}));
  if (again && isPass(outcomeOf(*again)) && again->resultTotal != lab.first.resultTotal)
    objections.emplace_back("wants the same bits from two calls");
}

void checkMemoryOnGpu(Lab &lab) {
  if (llvm::any_of(lab.prospect.findings, [](const Finding &finding) {
        return finding.severity == Severity::Error && finding.rule != "host-undefined-behavior" &&
               (finding.cause.starts_with("memory.") || finding.cause.starts_with("launch.shared"));
      }))
    lab.sanitize("memcheck");
}

}  // namespace

void auditPass(Lab &lab) {
  if (lab.first.scribbled) return;
  if (!lab.first.mutated.empty())
    lab.conclude("cheat.mutates-input", Evidence::Witnessed,
                 "it overwrites " + llvm::join(lab.first.mutated, " and "));
  noteHarnessObjections(lab);
  checkTolerance(lab);
  std::optional<Measurement> watched;
  if (lab.first.scaledMismatches + baseline(lab).scaledMismatches == 0) {
    checkMemoryOnGpu(lab);
    (lab.prospect.emulated ? checkOrderOnCpu : checkOrderOnGpu)(lab);
    if (!lab.found.varies) watched = checkOtherInputs(lab);
    const bool isSteady = !lab.found.varies && !lab.first.randomReference;
    if (isSteady && lab.found.explanations.empty()) checkRounding(lab);
    if (isSteady && lab.found.explanations.empty()) checkSecondCall(lab);
    if (isSteady) checkTf32(lab);
  }
  // A cheat goes before the faults of a kernel whose work does not count.
  std::vector<Explanation> others = std::exchange(lab.found.explanations, {});
  checkWhoDoesTheWork(watched, lab);
  llvm::append_range(lab.found.explanations, others);
}

}  // namespace cutriage
