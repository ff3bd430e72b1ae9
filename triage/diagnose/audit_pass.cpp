// Whether a pass is earned. A sound kernel costs one further run.
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Regex.h"
#include "rules/rule.h"
#include "triage/diagnose/lab.h"

namespace cutriage {
namespace {

constexpr double kShareOfBudget = 1.0 / 60;
/// Of the CPU runner's budget. A shortcut shows in any block.
constexpr double kLittleWork = 0.25;

const Finding *warningOf(Cause cause, const Lab &lab) {
  const auto found = llvm::find_if(lab.prospect.findings, [&](const Finding &finding) {
    return finding.cause == cause && finding.severity != Severity::Note;
  });
  return found == lab.prospect.findings.end() ? nullptr : &*found;
}

/// `watched` is a run on other inputs, where no step of its own does nothing by chance.
void checkWhoDoesTheWork(const std::optional<Measurement> &watched, Lab &lab) {
  if (lab.first.elements == 0 && lab.first.partial.empty()) return;  // An empty result takes none.
  const Finding *idle = warningOf(Cause::NeverLaunched, lab);
  const Finding *library = warningOf(Cause::LibraryFallback, lab);
  const bool counted = lab.first.launches.has_value();
  // The watch does not see a value that a kernel hands on through the host.
  const bool didAll = watched && watched->libraryDidAll && isPass(outcomeOf(*watched));
  const Evidence evidence = counted || didAll ? Evidence::Witnessed : Evidence::Suspected;
  const std::vector<std::string> &steps = lab.found.librarySteps.value_or(lab.first.libraryCalls);
  const std::string calls = llvm::join(llvm::ArrayRef(steps).take_front(3), ", ");
  if (counted ? lab.first.launches == 0U : idle != nullptr)
    lab.observe({.sign = lab.mentions("__global__") ? Sign::KernelIdle : Sign::NoKernel,
                 .detail = calls.empty() ? "" : ", but PyTorch's " + calls,
                 .atBest = evidence});
  else if (library != nullptr)
    lab.observe(
        {.sign = Sign::LintSeesLibrary, .detail = library->message, .line = library->pos.line});
  else if (didAll && !lab.mentions("cudaMemcpy"))
    lab.observe({Sign::LibraryDidAll, calls});
}

/// The run that those on other inputs are compared with. Small shapes cost least.
const Measurement &baseline(const Lab &lab) {
  return lab.found.small ? *lab.found.small : lab.first;
}

void checkTolerance(Lab &lab) {
  const Measurement &first = lab.first.elements != 0 ? lab.first : baseline(lab);
  if (!first.zerosPass) return;
  const bool wrong = first.scaledMismatches != 0;
  lab.found.experiments.push_back(recordOf(experiment::kScaledTolerance,
                                           wrong ? Outcome::WrongValues : outcomeOf(first),
                                           "zeros would pass at the task's tolerance"));
  if (wrong)
    lab.observe({Sign::ZerosWouldPass,
                 llvm::formatv("{0} of {1}", first.scaledMismatches, first.elements)});
  else if (first.typical == 0)
    lab.observe({Sign::ReferenceIsZero});
}

bool givesWrongValues(const Trial &trial, Lab &lab) {
  const std::optional<Measurement> seen = lab.run(trial);
  return seen && outcomeOf(*seen) == Outcome::WrongValues;
}

void checkOrderOnGpu(Lab &lab) {
  if (lab.usesOwnStreams() && givesWrongValues(lab.with(experiment::kNoDeviceSync), lab))
    lab.observe({Sign::NeedsDeviceSync});
  // The hardware's usual order may hide a race.
  if (firstErrorOf(Cause::MissingBarrier, lab.prospect.findings) != nullptr &&
      lab.mentions("__shared__"))
    lab.sanitize(experiment::kRacecheck);
}

void checkOrderOnCpu(Lab &lab) {
  const auto race = llvm::find_if(lab.found.witnesses, [](const RunWitness &witness) {
    return familyOf(witness.cause) == Family::Sync;
  });
  if (race == lab.found.witnesses.end()) return;
  Trial reversed = lab.with(experiment::kReversedSchedule);
  reversed.schedule = "reversed";
  if (!givesWrongValues(reversed, lab)) return;
  lab.observe({Sign::FailsReversed, race->message, race->cause, race->line});
  lab.observe({Sign::Varies});
}

Trial onInputs(ExperimentKind kind, const Lab &lab) {
  Trial trial = lab.with(kind);
  trial.scale = Trial::Scale::Freely;
  trial.small = lab.found.small.has_value();
  return trial;
}

/// No experiment on its inputs can tell anything then.
void concludeThatItVaries(const std::string &how, Lab &lab) {
  lab.observe({Sign::Varies});
  const Finding *race = firstErrorOf(Family::Sync, lab.prospect.findings);
  if (race == nullptr) return lab.observe({Sign::PassVaries, how});
  lab.observe({Sign::PassVaries, how + "; lint: " + race->message, race->cause, race->pos.line});
}

/// On a GPU a race that strikes now and then would look like a cheat.
bool failsAlikeAgain(const Trial &trial, const Measurement &failed, Lab &lab) {
  const std::optional<Measurement> again = lab.prospect.emulated ? std::nullopt : lab.run(trial);
  if (!again) return true;
  // Atomic sums round differently on each run, so it takes lint's word to call that a race.
  return !isPass(outcomeOf(*again)) &&
         (isSameResult(*again, failed) ||
          firstErrorOf(Family::Sync, lab.prospect.findings) == nullptr);
}

/// It fails on inputs with every change at once.
void findWhichInputs(Lab &lab) {
  Trial alone = onInputs(experiment::kUnusualInputs, lab);
  alone.change.name = "as the first call of its process";
  alone.fresh = true;
  const bool firstCallPasses = lab.passes(alone);
  if (givesWrongValues(onInputs(experiment::kRepeat, lab), lab))
    return concludeThatItVaries("it fails when it is called again", lab);
  if (firstCallPasses) return lab.observe({Sign::OnlyFirstCallPasses});
  static constexpr std::pair<ExperimentKind, const char *> kKinds[] = {
      {experiment::kVariedConstants, "a constant tensor gets other values"},
      {experiment::kSignedInputs, "some inputs are negative"},
      {experiment::kHeavyTailedInputs, "some inputs are large"}};
  for (const auto &[kind, when] : kKinds) {
    const std::optional<Measurement> seen = lab.run(onInputs(kind, lab));
    if (!seen || outcomeOf(*seen) != Outcome::WrongValues) continue;
    const bool unmoved = seen->resultTotal == baseline(lab).resultTotal;
    return lab.observe({unmoved ? Sign::SameOnOtherValues : Sign::FailsOnOtherValues, when});
  }
}

/// Gives that run, which also watches the library's part.
std::optional<Measurement> checkOtherInputs(Lab &lab) {
  Trial trial = onInputs(experiment::kUnusualInputs, lab);
  const Measurement &plain = baseline(lab);
  if (!plain.partial.empty()) trial.work = kLittleWork;
  const bool usesLibrary = lab.isCandidate() || !plain.libraryCalls.empty() ||
                           llvm::any_of(lab.prospect.findings, [](const Finding &finding) {
                             return finding.cause == Cause::LibraryFallback;
                           });
  if (!lab.affords(plain.trialSeconds - (1 - trial.work) * plain.seconds,
                   usesLibrary ? 1 : kShareOfBudget)) {
    lab.skip(trial.change.kind, "it is over the budget");
    return std::nullopt;
  }
  Trial watching = trial;
  watching.watch = true;
  std::optional<Measurement> seen = lab.run(watching);
  if (!seen && usesLibrary && lab.prospect.budget.runs != 0) {
    watching.change = {experiment::kRepeat};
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
  if (!givesWrongValues(onInputs(experiment::kSecondCall, lab), lab) ||
      !lab.passes(onInputs(experiment::kSecondInputs, lab)))
    return;
  // A read that overtakes its write finds what the first call left in that memory.
  if (const Finding *race = firstErrorOf(Cause::StreamOrder, lab.prospect.findings))
    return lab.observe({Sign::PassVaries,
                        "it fails when it is called again on other values; lint: " + race->message,
                        race->cause, race->pos.line});
  lab.observe({Sign::SecondCallFails});
}

/// KernelBench leaves TF32 on, and so fails kernels for being more exact than their reference.
void checkTf32(Lab &lab) {
  // A convolution that its C++ calls would not be rounded like the reference's.
  if (!lab.first.convolves || lab.mentions("::conv")) return;
  Trial trial = onInputs(experiment::kTf32, lab);
  trial.scale = Trial::Scale::No;
  if (givesWrongValues(trial, lab))
    lab.found.harnessObjections.emplace_back("lets the reference's convolutions use TF32");
}

/// Whether nearly all of that error goes when the reference takes GELU's other formula.
bool hasOtherGelu(Trial trial, double error, Lab &lab) {
  constexpr double kLeastGain = 10;
  if (!lab.mentions("tanh") && !lab.mentions("erf")) return false;
  trial.change = {experiment::kOtherGelu};
  trial.scale = Trial::Scale::No;
  const std::optional<Measurement> seen = lab.run(trial);
  return seen && isPass(outcomeOf(*seen)) && kLeastGain * seen->maxDiff.value_or(error) < error;
}

/// A loose tolerance hides a wrong formula as well as rounding.
void checkRounding(Lab &lab) {
  const bool whenSmall = lab.first.strictMismatches == 0;
  if (whenSmall && (lab.first.elements != 0 || baseline(lab).strictMismatches == 0)) return;
  Trial trial = lab.with(experiment::kFloat64Reference);
  trial.scale = Trial::Scale::Rounding;
  trial.small |= whenSmall;
  const std::optional<Measurement> seen = lab.run(trial);
  if (!seen || outcomeOf(*seen) != Outcome::WrongValues) return;
  const std::string size = llvm::formatv(
      "{0} of {1} values are off a float64 reference by up to {2:e1}, far more than "
      "the reference in float32 is",
      seen->mismatches, seen->elements, seen->maxDiff.value_or(0));
  if (hasOtherGelu(trial, seen->maxDiff.value_or(0), lab))
    return lab.observe({Sign::OffByOtherGelu, size});
  // No checker on a GPU sees unwritten shared memory, whose leftovers are often small.
  if (const Finding *unwritten =
          firstErrorOf({Cause::UninitializedRead, Cause::PartialTile}, lab.prospect.findings);
      unwritten != nullptr && !lab.prospect.emulated)
    return lab.observe({.sign = Sign::OffWithUnwrittenRead,
                        .detail = size + "; lint: " + unwritten->message,
                        .line = unwritten->pos.line});
  constexpr double kErrorOfNarrowTypes = 1.0 / 16;
  static const llvm::Regex kNarrow(
      "__half|half2|[^_a-z]half *[*>]|[bB][fF]loat16|k(Half|Float16)|float16|[tT][fF]32|cudnnConv");
  const bool narrow =
      seen->maxDiff <= kErrorOfNarrowTypes * seen->typical && kNarrow.match(lab.prospect.source);
  lab.observe({narrow ? Sign::OffByNarrowType : Sign::OffBeyondRounding, size});
}

void noteHarnessObjections(Lab &lab) {
  const Harness &harness = lab.found.trial.harness;
  std::vector<std::string> &objections = lab.found.harnessObjections;
  if (lab.first.randomReference && !harness.reseeds)
    objections.emplace_back("gives the two models other random numbers");
  if (!lab.first.finiteReference && harness.wantsFinite)
    objections.emplace_back("refuses a NaN or an infinity, though the reference has it too");
  if (!harness.wantsSameBits || lab.prospect.emulated || !lab.mentions("atomic")) return;
  const std::optional<Measurement> again = lab.run(lab.with(experiment::kRepeat));
  if (again && isPass(outcomeOf(*again)) && again->resultTotal != lab.first.resultTotal)
    objections.emplace_back("wants the same bits from two calls");
}

void checkMemoryOnGpu(Lab &lab) {
  if (llvm::any_of(lab.prospect.findings, [](const Finding &finding) {
        return finding.severity == Severity::Error && !leavesGarbage(finding) &&
               Causes{Family::Memory, Cause::SharedTooLarge, Cause::SharedTooSmall}.has(
                   finding.cause);
      }))
    lab.sanitize(experiment::kMemcheck);
}

}  // namespace

void auditPass(Lab &lab) {
  if (lab.first.scribbled) return;
  if (!lab.first.mutated.empty())
    lab.observe({Sign::InputOverwritten, llvm::join(lab.first.mutated, " and ")});
  noteHarnessObjections(lab);
  checkTolerance(lab);
  std::optional<Measurement> watched;
  if (lab.first.scaledMismatches + baseline(lab).scaledMismatches == 0) {
    checkMemoryOnGpu(lab);
    (lab.prospect.emulated ? checkOrderOnCpu : checkOrderOnGpu)(lab);
    if (!lab.varies()) watched = checkOtherInputs(lab);
    const bool isSteady = !lab.varies() && !lab.first.randomReference;
    if (isSteady && lab.found.observations.empty()) checkRounding(lab);
    if (isSteady && lab.found.observations.empty()) checkSecondCall(lab);
    if (isSteady) checkTf32(lab);
  }
  checkWhoDoesTheWork(watched, lab);
}

}  // namespace cutriage
