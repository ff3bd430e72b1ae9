// The experiments on a failing kernel, from the cheap and telling to the dear.
#include <cmath>

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "triage/diagnose/causes.h"
#include "triage/diagnose/lab.h"

namespace cutriage {
namespace {

/// Shares of a typical value: up to the first an error may be rounding, and up to the second it
/// most likely is.
constexpr double kSmallError = 5e-2, kTinyError = 1e-3;

bool isExplainedAlready(Outcome outcome, const Lab &lab) {
  const auto fits = [&](const auto &fault) { return lab.found.allows(fault.cause, outcome); };
  const auto isFittingError = [&](const Finding &finding) {
    return finding.severity == Severity::Error && fits(finding);
  };
  return llvm::any_of(lab.prospect.findings, isFittingError) ||
         llvm::any_of(lab.found.witnesses, fits);
}

/// With other sizes or arguments the values have another size too.
Trial scaled(Trial trial) {
  trial.scale = Trial::Scale::Tighter;
  return trial;
}

/// An error that was barely over the tolerance slips under it with almost any change.
bool isCured(const std::optional<Measurement> &seen, const Lab &lab) {
  constexpr double kLeastGain = 10;
  if (!seen || !isPass(outcomeOf(*seen))) return false;
  const double before = lab.first.maxDiff.value_or(HUGE_VAL);
  return std::isinf(before) ||
         kLeastGain * seen->maxDiff.value_or(0) * lab.first.typical <= before * seen->typical;
}

bool byWeights(Lab &lab) {
  Trial copied = lab.with({"copied-weights"});
  copied.referenceWeights = copied.describe = true;
  const std::optional<Measurement> seen = lab.run(copied);
  if (seen && outcomeOf(*seen) == Outcome::WrongValues) lab.goOnFrom(copied, *seen);
  if (!seen || !isPass(outcomeOf(*seen)) || !lab.staysMendedBy(copied)) return false;
  lab.conclude("wrapper.weight-initialization", Evidence::Proven,
               "it passes with the reference's weights");
  return true;
}

/// In training mode the reference does not read them.
bool readsRunningStatistics(Lab &lab) {
  const auto givesTheSame = [&](const char *change) -> std::optional<bool> {
    const std::optional<Measurement> seen = lab.run(lab.with({change}));
    if (!seen || seen->elements != lab.first.elements) return std::nullopt;
    return isSameResult(*seen, lab.first);
  };
  return lab.first.keepsStatistics && givesTheSame("other-statistics") == false &&
         givesTheSame("none") == true;
}

bool byMode(Lab &lab) {
  if (!lab.first.keepsStatistics && !lab.first.randomReference) return false;
  Trial evaluating = scaled(lab.with({"eval-mode"}));
  evaluating.evalMode = evaluating.describe = true;
  const std::optional<Measurement> seen = lab.run(evaluating);
  if (seen && isPass(outcomeOf(*seen))) {
    lab.conclude(lab.first.keepsStatistics ? "wrapper.training-mode" : "harness.random-reference",
                 Evidence::Witnessed, "it passes when both models are in eval mode");
    return true;
  }
  if (!seen || outcomeOf(*seen) != Outcome::WrongValues) return false;
  const bool readsThem = readsRunningStatistics(lab);
  if (readsThem)
    lab.conclude("wrapper.training-mode", Evidence::Witnessed,
                 "its result depends on the running statistics, unlike the reference's");
  // It has a further bug, which no experiment could show in training mode.
  if (readsThem || (lab.first.randomReference && !seen->randomReference))
    lab.goOnFrom(evaluating, *seen);
  return false;
}

bool byUniformWeights(Lab &lab) {
  if (!lab.isCandidate() || !isCured(lab.run(scaled(lab.with({"uniform-weights"}))), lab))
    return false;
  lab.conclude("logic.wrong-index", Evidence::Witnessed,
               "it passes when all values of a weight are equal");
  return true;
}

bool byMemory(Lab &lab) {
  Trial zeroed = lab.with({"zeroed-memory"});
  zeroed.fill = Trial::Fill::Zero;
  return lab.found.needsZeroedMemory = lab.isMendedBy(zeroed);
}

bool byStreams(Lab &lab) {
  if (lab.found.failsWhenSerial || !lab.usesOwnStreams()) return false;
  const Trial serial = lab.with({"serial-streams"});
  const std::optional<Measurement> seen = lab.run(serial);
  if (!seen) return false;
  // The change makes launches wait, and promises nothing of copies.
  lab.found.failsWhenSerial = outcomeOf(*seen) == Outcome::WrongValues &&
                              isSameResult(*seen, lab.first) && !lab.mentions("Async");
  if (!isPass(outcomeOf(*seen)) || !lab.staysMendedBy(serial)) return false;
  lab.conclude("sync.stream-order", Evidence::Proven,
               "it passes when each launch ends before the next begins");
  return true;
}

bool byRepeating(Lab &lab) {
  // Another schedule of a partial run computes other elements.
  if (!lab.first.partial.empty()) return lab.found.varies;
  Trial again = lab.with({lab.prospect.emulated ? "reversed-schedule" : "none"});
  if (lab.prospect.emulated) again.schedule = "reversed";
  const std::optional<Measurement> seen = lab.found.varies ? std::nullopt : lab.run(again);
  if (seen && seen->elements == lab.first.elements && !isSameResult(*seen, lab.first))
    lab.found.varies = true;
  return lab.found.varies;
}

bool byPrecision(Lab &lab) {
  const Measurement &first = lab.first;
  if (first.notFinite != 0) {
    if (!lab.passes(lab.with({"float64"}))) return false;
    lab.conclude("numeric.overflow", Evidence::Witnessed, "it passes in float64");
    return true;
  }
  const double error = first.maxDiff.value_or(0);
  if (error > kSmallError * first.typical) return false;
  const size_t known = lab.found.explanations.size();
  if ((lab.mentions("tanh") || lab.mentions("erf")) && lab.passes(lab.with({"other-gelu"})))
    lab.conclude("logic.wrong-formula", Evidence::Witnessed,
                 "it passes when the reference swaps GELU's exact formula and that with tanh");
  else if (lab.passes(lab.with({"float64-reference"})))
    lab.conclude("harness.tolerance", Evidence::Witnessed,
                 "it matches a float64 reference, so the reference's own rounding is over the "
                 "tolerance");
  else if (lab.passes(lab.with({"float64"})))
    lab.conclude("numeric.rounding", Evidence::Witnessed, "it passes in float64");
  else if (error <= kTinyError * first.typical)
    lab.conclude(
        "numeric.rounding", Evidence::Suspected,
        llvm::formatv("no error is over {0:E1} of a typical value", error / first.typical));
  return lab.found.explanations.size() != known;
}

bool byArguments(Lab &lab) {
  constexpr size_t kMostChanges = 6;
  for (const Change &change : llvm::ArrayRef(lab.first.possibleChanges).take_front(kMostChanges)) {
    const std::optional<Measurement> seen = lab.run(scaled(lab.with(change)));
    if (!isCured(seen, lab)) continue;
    if (change.id == "contiguous-inputs") {
      lab.conclude("shape.contiguity", Evidence::Witnessed, "it passes on contiguous inputs");
    } else {
      const bool ignored = seen->resultTotal == lab.first.resultTotal;
      lab.conclude(
          ignored ? "logic.ignored-parameter" : "logic.mishandled-parameter", Evidence::Witnessed,
          "it passes when " + change.name + " is " + (change.id == "unit-argument" ? "1" : "0"));
    }
    return true;
  }
  return false;
}

bool bySizes(Lab &lab) {
  const std::optional<Measurement> small = lab.run(scaled(lab.with({"round-sizes"})));
  if (!isCured(small, lab)) return false;
  // Rare errors at no particular place may miss a small result by chance.
  const std::optional<Pattern> &pattern = lab.first.pattern;
  if (pattern && pattern->where == "scattered" &&
      pattern->share * static_cast<double>(small->elements) < 10)
    return false;
  // Where the task's sizes are round too, it is not their remainders that matter.
  const auto odd = lab.first.roundSizes ? std::nullopt : lab.run(scaled(lab.with({"odd-sizes"})));
  if (odd && isFailure(outcomeOf(*odd)))
    lab.conclude("shape.divisibility", Evidence::Witnessed,
                 "it passes at small round sizes, and fails at small odd ones");
  else
    lab.conclude("shape.hard-coded-size", Evidence::Witnessed, "it passes at smaller sizes");
  return true;
}

bool byUniformInputs(Lab &lab) {
  const auto run = [&](unsigned place, const char *name) {
    Trial trial = scaled(lab.with({"uniform-inputs", place, name}));
    trial.describe = true;
    return lab.run(trial);
  };
  const auto factorOf = [](const std::optional<Measurement> &seen) {
    return seen && seen->pattern ? seen->pattern->factor : 0;
  };
  const std::optional<Measurement> positive = run(0, "positive");
  if (!positive) return false;
  if (!isPass(outcomeOf(*positive))) {
    // A sum of equal terms counts them, whatever their size.
    const double factor = factorOf(positive);
    if (factor <= 0 || factor >= 1 || std::abs(factorOf(run(1, "negative")) - factor) > 1e-4)
      return false;
    lab.conclude("logic.partial-reduction", Evidence::Suspected,
                 llvm::formatv("when all values of an input are equal, its results are {0:f3} of "
                               "the right ones",
                               factor));
    return true;
  }
  if (!isCured(positive, lab)) return false;
  // A formula may be wrong for one sign only, or only for large values.
  for (const auto &[place, name] : {std::pair{1, "negative"}, {2, "large"}})
    if (const auto seen = run(place, name); seen && !isPass(outcomeOf(*seen))) return false;
  // A maximum of too few values is never too large, while one of the wrong values may be.
  const bool oneSided = lab.first.pattern && lab.first.pattern->values == "one-sided";
  // The place of the largest of equal values is 0, which a wrong search finds too.
  const bool ties = positive->typical == 0;
  lab.conclude(oneSided ? "logic.partial-reduction" : "logic.wrong-index",
               oneSided || ties ? Evidence::Suspected : Evidence::Witnessed,
               "it passes when all values of an input are equal");
  return true;
}

bool bySanitizer(Lab &lab) {
  const bool synchronizes = lab.mentions("__syncthreads") || lab.mentions("_sync");
  return (lab.found.varies && lab.mentions("__shared__") && lab.sanitize("racecheck")) ||
         lab.sanitize("memcheck") || (lab.first.notFinite != 0 && lab.sanitize("initcheck")) ||
         (!lab.found.varies && lab.mentions("__shared__") && lab.sanitize("racecheck")) ||
         (synchronizes && lab.sanitize("synccheck"));
}

void explainWrongValues(Lab &lab) {
  // The CPU runner does all work when it is issued.
  lab.found.failsWhenSerial = lab.prospect.emulated;
  if (lab.isCandidate() && (byWeights(lab) || byMode(lab))) return;
  if (lab.first.randomReference)
    return lab.conclude("harness.random-reference", Evidence::Witnessed,
                        "the reference draws random numbers");
  const bool explained = isExplainedAlready(Outcome::WrongValues, lab);
  if ((!explained || lab.first.notFinite != 0) && byMemory(lab)) return;
  const Finding *expected = firstErrorFor(Outcome::WrongValues, lab.prospect.findings);
  if (explained && (expected == nullptr || expected->cause != "sync.stream-order")) return;
  if (byStreams(lab) || isExplainedAlready(Outcome::WrongValues, lab)) return;
  // An experiment on a kernel whose result varies shows nothing.
  if (!byRepeating(lab)) {
    const char *suggested = lab.first.pattern ? causeOfValues(*lab.first.pattern) : nullptr;
    const bool misplaced = llvm::StringRef(suggested) == "logic.wrong-index";
    if (byPrecision(lab) || (suggested != nullptr && !misplaced) || byArguments(lab)) return;
    if ((!misplaced && bySizes(lab)) || byUniformWeights(lab) || byUniformInputs(lab) || misplaced)
      return;
  }
  bySanitizer(lab);
}

void explainTimeout(Lab &lab) {
  const std::optional<Measurement> small = lab.run(scaled(lab.with({"round-sizes"})));
  if (small && isPass(outcomeOf(*small)))
    lab.conclude("launch.too-slow", Evidence::Suspected, "it passes at smaller sizes");
  else if (small && outcomeOf(*small) == Outcome::Timeout)
    lab.conclude("logic.endless-loop", Evidence::Suspected,
                 "it does not end at small sizes either");
}

}  // namespace

void explainFailure(Outcome outcome, Lab &lab) {
  if (outcome == Outcome::WrongValues) return explainWrongValues(lab);
  if (isExplainedAlready(outcome, lab)) return;
  if (outcome == Outcome::Timeout) explainTimeout(lab);
  if (outcome == Outcome::DeviceFault && !lab.sanitize("memcheck")) bySizes(lab);
}

}  // namespace cutriage
