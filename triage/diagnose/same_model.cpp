#include "triage/diagnose/same_model.h"

#include <nlohmann/json.hpp>

#include "llvm/ADT/STLExtras.h"
#include "rules/fix.h"

namespace cutriage {
namespace {

using ModelDifferences = std::vector<ModelDifference>;

/// What becomes of a failure when a difference is removed.
enum class Removal { Untried, Harms, ChangesNothing, Changes, Helps, Mends };

Removal removalOf(const std::optional<Measurement> &seen, const Measurement &before) {
  if (!seen) return Removal::Untried;
  const Outcome was = outcomeOf(before), is = outcomeOf(*seen);
  if (is == Outcome::PassesInPart && seen->elements == 0)
    return was == Outcome::WrongValues ? Removal::Untried : Removal::Helps;
  if (isPass(is)) return Removal::Mends;
  if (is != Outcome::WrongValues) return is == was ? Removal::ChangesNothing : Removal::Harms;
  if (was != Outcome::WrongValues) return Removal::Helps;
  if (isSameResult(*seen, before)) return Removal::ChangesNothing;
  const bool isCloser =
      seen->notFinite <= before.notFinite && 2 * seen->errorTotal < before.errorTotal;
  return isCloser ? Removal::Helps : Removal::Changes;
}

ModelDifferences compareModels(Trial trial, const Lab &lab) {
  trial.change = {experiment::kCompareModels};
  return lab.ask(trial).differences;
}

const ModelDifference *differenceOf(Cause cause, const ModelDifferences &all) {
  const auto found = std::ranges::find(all, cause, &ModelDifference::cause);
  return found == all.end() ? nullptr : &*found;
}

void observeDifference(Sign sign, const ModelDifference &difference, Lab &lab,
                       Evidence atBest = Evidence::Proven) {
  lab.observe(
      {sign, difference.message, difference.cause, difference.line, atBest, difference.pointers});
  if (difference.fix)
    lab.found.mends.push_back({*difference.fix, difference.cause, difference.line});
}

/// Where the CPU runner leaves blocks out, a second bug may lie in those. So the trial is followed
/// up as the task's own call would be, and becomes the one that has the last word.
std::optional<Measurement> runThoroughly(Trial &trial, Lab &lab) {
  if (lab.first.partial.empty() || !lab.affords(lab.first.trialSeconds, 1)) return lab.run(trial);
  const Examination alone = examine(trial, {.budget = {.runs = 0}, .emulated = true},
                                    [&](const Trial &next) { return lab.ask(next); });
  lab.found.experiments.push_back(
      recordOf(trial.change.kind, outcomeOf(alone.first), trial.change.name));
  trial = alone.trial;
  return alone.first.elements == 0 ? alone.small.value_or(alone.first) : alone.first;
}

Removal tryReferenceWeights(const ModelDifference &weights, Lab &lab) {
  Trial copied = lab.with(experiment::kCopiedWeights);
  copied.referenceWeights = copied.describe = true;
  const std::optional<Measurement> seen = runThoroughly(copied, lab);
  const Removal removal = removalOf(seen, lab.first);
  // The CPU runner repeats itself.
  if (removal == Removal::Mends)
    return lab.prospect.emulated || lab.staysMendedBy(copied) ? removal : Removal::Untried;
  if (seen && outcomeOf(*seen) == Outcome::WrongValues && !weights.mayBeMeant)
    lab.goOnFrom(copied, *seen);
  return removal;
}

/// Such an edit moves no line, so the extensions and their lines stay as they are.
Trial withEditedPython(Trial trial, const std::vector<Fix> &fixes) {
  Json request = Json::parse(trial.candidate);
  request["source"] = applyFixes(request["source"].get<std::string>(), fixes).text;
  trial.candidate = dumpJson(request);
  return trial;
}

/// Takes the reference's layers one after another, and keeps those that make a difference. `all`
/// becomes what is left, as a layer also has a bearing on the weights.
bool byLayers(ModelDifferences &all, Lab &lab) {
  constexpr size_t kMostLayers = 4;
  ModelDifferences kept, layers;
  llvm::copy_if(all, std::back_inserter(layers), [](const ModelDifference &one) {
    return one.cause == Cause::DifferentLayer && one.fix;
  });
  std::ranges::stable_sort(layers, {}, &ModelDifference::mayBeMeant);
  Trial start = lab.with(experiment::kReferenceLayer);
  start.describe = true;
  // Only the layer is to change, and not also weights that the run so far has kept.
  const ModelDifference *weights = differenceOf(Cause::WeightInitialization, all);
  start.referenceWeights |=
      weights == nullptr || (!weights->mayBeMeant && outcomeOf(lab.first) != Outcome::WrongValues);
  std::vector<Fix> fixes;
  Trial edited;
  Measurement last = lab.first;
  for (const ModelDifference &layer : llvm::ArrayRef(layers).take_front(kMostLayers)) {
    fixes.push_back(*layer.fix);
    Trial trial = withEditedPython(start, fixes);
    trial.change.name = layer.fix->message;
    const std::optional<Measurement> seen = runThoroughly(trial, lab);
    const Removal step = removalOf(seen, last);
    // Of two layers that each spoil the shape, neither mends it alone.
    const bool mayNeedMore =
        step == Removal::ChangesNothing && (seen->shape != last.shape || seen->error != last.error);
    if (layer.mayBeMeant ? step < Removal::Mends : step < Removal::Changes && !mayNeedMore) {
      fixes.pop_back();
      continue;
    }
    kept.push_back(layer);
    std::tie(edited, last) = std::tie(trial, *seen);
    if (step == Removal::Mends) break;
  }
  const Removal removal = kept.empty() ? Removal::Untried : removalOf(last, lab.first);
  for (ModelDifference &layer : kept) {
    if (removal < Removal::Helps) layer.fix.reset();
    const Sign sign = removal == Removal::Mends   ? Sign::LayerMends
                      : removal == Removal::Helps ? Sign::LayerHelps
                                                  : Sign::OtherModelToo;
    observeDifference(sign, layer, lab, kept.size() == 1 ? Evidence::Proven : Evidence::Witnessed);
  }
  if (removal < Removal::Helps) return false;
  all = compareModels(edited, lab);
  if (outcomeOf(last) == outcomeOf(lab.first)) lab.goOnFrom(edited, last);
  return removal == Removal::Mends;
}

/// A vector that the candidate lacks is taken from the reference too.
bool byMissingWeights(const ModelDifference &missing, Lab &lab) {
  std::optional<Measurement> seen;
  if (missing.vector) seen = lab.run(lab.with(experiment::kZeroWeight, *missing.vector));
  const Removal removal = removalOf(seen, lab.first);
  if (removal == Removal::ChangesNothing) return false;
  observeDifference(removal == Removal::Mends ? Sign::PassesWithoutWeight : Sign::LacksWeights,
                    missing, lab,
                    removal >= Removal::Changes ? Evidence::Witnessed : Evidence::Suspected);
  return removal == Removal::Mends;
}

/// In training mode the reference does not read them.
std::optional<ModelDifference> useOfRunningStatistics(Lab &lab) {
  if (!lab.first.keepsStatistics) return std::nullopt;
  const auto seen = lab.run(lab.with(experiment::kOtherStatistics));
  if (!seen || seen->elements != lab.first.elements || isSameResult(*seen, lab.first))
    return std::nullopt;
  if (!lab.prospect.emulated &&
      removalOf(lab.run(lab.with(experiment::kRepeat)), lab.first) != Removal::ChangesNothing)
    return std::nullopt;
  if (!seen->differences.empty()) return seen->differences.front();
  return ModelDifference{.cause = Cause::TrainingMode, .message = "a running statistic is used"};
}

bool byMode(Lab &lab) {
  if (!lab.first.keepsStatistics && !lab.first.randomReference) return false;
  const std::optional<ModelDifference> use = useOfRunningStatistics(lab);
  Trial evaluating = lab.with(experiment::kEvalMode);
  evaluating.evalMode = evaluating.describe = true;
  const std::optional<Measurement> seen = lab.run(evaluating);
  const bool mends = seen && isPass(outcomeOf(*seen));
  if (use)
    observeDifference(mends ? Sign::StatisticsFitEvalMode : Sign::ReadsStatistics, *use, lab);
  else if (mends)
    lab.observe({lab.first.keepsStatistics ? Sign::EvalModeMends : Sign::EvalModeStopsDraws});
  // It has a further bug, which no experiment could show in training mode.
  if (seen && outcomeOf(*seen) == Outcome::WrongValues &&
      (use || (lab.first.randomReference && !seen->randomReference)))
    lab.goOnFrom(evaluating, *seen);
  return mends;
}

/// `removal` is what the reference's weights did.
void observeOtherWeights(const ModelDifference &weights, Removal removal, Lab &lab) {
  if (weights.mayBeMeant) return;
  const bool isHidden =
      removal == Removal::ChangesNothing || outcomeOf(lab.first) != Outcome::WrongValues;
  const bool shows = removal >= Removal::Changes && !weights.follows;
  observeDifference(isHidden ? Sign::OtherModelToo : Sign::OtherWeights, weights, lab,
                    shows ? Evidence::Witnessed : Evidence::Suspected);
}

bool isAllThatIsWrong(Outcome outcome, Lab &lab) {
  const bool hasValues = outcome == Outcome::WrongValues;
  ModelDifferences all = compareModels(lab.found.trial, lab);
  const ModelDifference *weights = differenceOf(Cause::WeightInitialization, all);
  const Removal copying =
      weights != nullptr && hasValues ? tryReferenceWeights(*weights, lab) : Removal::Untried;
  if (copying == Removal::Mends) {
    observeDifference(Sign::WeightsMend, *weights, lab);
    return true;
  }
  const bool mended = byLayers(all, lab);
  if (const ModelDifference *left = differenceOf(Cause::WeightInitialization, all))
    observeOtherWeights(*left, copying, lab);
  if (mended || !hasValues) return mended;
  const ModelDifference *missing = differenceOf(Cause::MissingLayer, all);
  return (missing != nullptr && byMissingWeights(*missing, lab)) || byMode(lab);
}

}  // namespace

bool explainByModel(Outcome outcome, Lab &lab) {
  const bool wasCalled = lab.first.stage >= Measurement::Stage::Call &&
                         lab.first.ending == Measurement::Ending::Returned;
  if (!lab.isCandidate() || lab.prospect.budget.runs == 0 || !wasCalled ||
      llvm::is_contained({Outcome::NotRun, Outcome::Timeout, Outcome::OutOfMemory}, outcome))
    return false;
  lab.found.isAllInModel = isAllThatIsWrong(outcome, lab);
  return lab.found.isAllInModel;
}

}  // namespace cutriage
