// The experiments on a failing kernel, from the cheap and telling to the dear.
#include <cmath>

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "triage/diagnose/lab.h"
#include "triage/diagnose/observe.h"
#include "triage/diagnose/same_model.h"

namespace cutriage {
namespace {

/// Shares of a typical value: up to the first an error may be rounding, and up to the second it
/// most likely is.
constexpr double kSmallError = 5e-2, kTinyError = 1e-3;

bool isExplainedAlready(Outcome outcome, const Lab &lab) {
  const Observations all = observeFaults(lab.found, lab.prospect.findings);
  return llvm::any_of(all, [&](const Observation &observation) {
    return meaningOf(observation.sign).role == Role::Fault && stands(observation, outcome, all);
  });
}

/// An error that was barely over the tolerance slips under it with almost any change.
bool isCured(const std::optional<Measurement> &seen, const Lab &lab) {
  constexpr double kLeastGain = 10;
  if (!seen || !isPass(outcomeOf(*seen))) return false;
  const double before = lab.first.maxDiff.value_or(HUGE_VAL);
  return std::isinf(before) ||
         kLeastGain * seen->maxDiff.value_or(0) * lab.first.typical <= before * seen->typical;
}

/// Makes the table's experiments for the occasion, up to the first that makes the kernel pass.
bool byCures(Occasion occasion, Lab &lab) {
  return llvm::any_of(allMeanings(), [&](const Meaning &row) {
    const auto &[when, kind, words] = row.cure;
    if (when != occasion) return false;
    if (!words.empty() && llvm::none_of(words, std::bind_front(&Lab::mentions, &lab))) return false;
    const Trial trial = lab.with(kind);
    return lab.observeIf(
        kind.alters == Alters::Run ? lab.passes(trial) : isCured(lab.run(trial), lab), {row.sign});
  });
}

bool byMemory(Lab &lab) {
  const Trial zeroed = lab.with(experiment::kZeroedMemory);
  return lab.observeIf(lab.passes(zeroed) && lab.staysMendedBy(zeroed), {Sign::ZerosMend});
}

bool byStreams(Lab &lab) {
  if (lab.prospect.emulated || !lab.usesOwnStreams()) return false;
  const Trial serial = lab.with(experiment::kSerialStreams);
  const std::optional<Measurement> seen = lab.run(serial);
  if (!seen) return false;
  // The change makes launches wait, and promises nothing of copies.
  if (outcomeOf(*seen) == Outcome::WrongValues && isSameResult(*seen, lab.first) &&
      !lab.mentions("Async"))
    lab.observe({Sign::FailsWhenSerial});
  return lab.observeIf(isPass(outcomeOf(*seen)) && lab.staysMendedBy(serial),
                       {Sign::SerialStreamsMend});
}

bool byRepeating(Lab &lab) {
  // Another schedule of a partial run computes other elements.
  if (lab.varies() || !lab.first.partial.empty()) return lab.varies();
  Trial again =
      lab.with(lab.prospect.emulated ? experiment::kReversedSchedule : experiment::kRepeat);
  if (lab.prospect.emulated) again.schedule = "reversed";
  const std::optional<Measurement> seen = lab.run(again);
  return lab.observeIf(
      seen && seen->elements == lab.first.elements && !isSameResult(*seen, lab.first),
      {Sign::Varies});
}

bool byPrecision(Lab &lab) {
  if (lab.first.notFinite != 0) return byCures(Occasion::NotFinite, lab);
  const double error = lab.first.maxDiff.value_or(0), typical = lab.first.typical;
  if (error > kSmallError * typical) return false;
  return byCures(Occasion::SmallError, lab) ||
         lab.observeIf(error <= kTinyError * typical,
                       {Sign::TinyError, llvm::formatv("{0:E1}", error / typical)});
}

bool byLayout(Lab &lab) {
  using experiment::kContiguousInputs;
  return lab.observeIf(lab.first.hasStrides && isCured(lab.run(lab.with(kContiguousInputs)), lab),
                       {Sign::ContiguityMends});
}

bool byArguments(Lab &lab) {
  constexpr size_t kMostChanges = 6;
  for (const auto &[kind, argument, name] :
       llvm::ArrayRef(lab.first.possibleChanges).take_front(kMostChanges)) {
    const std::optional<Measurement> seen = lab.run(lab.with(kind, argument, name));
    if (!isCured(seen, lab)) continue;
    const Sign sign = seen->resultTotal == lab.first.resultTotal ? Sign::SameWithoutArgument
                                                                 : Sign::NeutralArgumentMends;
    lab.observe({sign, name + (kind == experiment::kUnitArgument ? " is 1" : " is 0")});
    return true;
  }
  return false;
}

bool bySizes(Lab &lab) {
  const std::optional<Measurement> small = lab.run(lab.with(experiment::kRoundSizes));
  if (!isCured(small, lab)) return false;
  // Rare errors at no particular place may miss a small result by chance.
  const std::optional<Pattern> &pattern = lab.first.pattern;
  if (pattern && pattern->where == "scattered" &&
      pattern->share * static_cast<double>(small->elements) < 10)
    return false;
  // Where the task's sizes are round too, it is not their remainders that matter.
  const auto odd = lab.first.roundSizes ? std::nullopt : lab.run(lab.with(experiment::kOddSizes));
  lab.observe(
      {odd && isFailure(outcomeOf(*odd)) ? Sign::OnlyRoundSizesPass : Sign::SmallSizesPass});
  return true;
}

bool bySanitizer(Lab &lab) {
  using namespace experiment;
  const bool synchronizes = lab.mentions("__syncthreads") || lab.mentions("_sync");
  return (lab.varies() && lab.mentions("__shared__") && lab.sanitize(kRacecheck)) ||
         lab.sanitize(kMemcheck) || (lab.first.notFinite != 0 && lab.sanitize(kInitcheck)) ||
         (!lab.varies() && lab.mentions("__shared__") && lab.sanitize(kRacecheck)) ||
         (synchronizes && lab.sanitize(kSynccheck));
}

void explainWrongValues(Lab &lab) {
  // The CPU runner does all work when it is issued.
  if (lab.prospect.emulated) lab.observe({Sign::FailsWhenSerial});
  if (lab.first.randomReference) return lab.observe({Sign::ReferenceDraws});
  const bool explained = isExplainedAlready(Outcome::WrongValues, lab);
  if ((!explained || lab.first.notFinite != 0) && byMemory(lab)) return;
  const Finding *expected = firstErrorFor(Outcome::WrongValues, lab.prospect.findings);
  if ((!explained || (expected != nullptr && expected->cause == Cause::StreamOrder)) &&
      byStreams(lab))
    return;
  if (!explained && byLayout(lab)) return;
  // Beside a known fault, a wrong number may well come of a second one.
  const bool isOpen = !explained || lab.first.notFinite < lab.first.mismatches;
  if ((isOpen && byDebugger(lab)) || isExplainedAlready(Outcome::WrongValues, lab)) return;
  // An experiment on a kernel whose result varies shows nothing.
  if (!byRepeating(lab)) {
    // A pattern that outranks lint's warnings says enough, unless it leaves open what misplaced the
    // values.
    const std::vector<Sign> signs = signsOf(lab.first.pattern.value_or(Pattern()));
    const bool telling = !signs.empty() && signs.front() < Sign::LintWarning;
    const bool misplaced = llvm::is_contained(signs, Sign::Misplaced);
    if (byPrecision(lab) || (telling && !misplaced) || byArguments(lab) || misplaced ||
        bySizes(lab))
      return;
  }
  bySanitizer(lab);
}

void explainTimeout(Lab &lab) {
  const std::optional<Measurement> small = lab.run(lab.with(experiment::kRoundSizes));
  if (small && isPass(outcomeOf(*small))) lab.observe({Sign::EndsWhenSmall});
  if (small && outcomeOf(*small) == Outcome::Timeout) lab.observe({Sign::HangsWhenSmall});
}

}  // namespace

void explainFailure(Outcome outcome, Lab &lab) {
  if (explainByModel(outcome, lab)) return;
  if (outcome == Outcome::WrongValues) return explainWrongValues(lab);
  if (isExplainedAlready(outcome, lab)) return;
  if (outcome == Outcome::Timeout) explainTimeout(lab);
  if (outcome == Outcome::DeviceFault && !lab.sanitize(experiment::kMemcheck)) bySizes(lab);
}

}  // namespace cutriage
