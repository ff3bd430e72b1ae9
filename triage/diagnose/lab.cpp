#include "triage/diagnose/lab.h"

#include <chrono>
#include <cmath>

#include "llvm/ADT/STLExtras.h"

namespace cutriage {
namespace {

using Clock = std::chrono::steady_clock;

/// Most of it goes to importing PyTorch.
constexpr double kSanitizerSeconds = 15;

bool isNear(double one, double other, double share) {
  return std::abs(one - other) <= share * std::max(one, other);
}

}  // namespace

bool isSameResult(const Measurement &one, const Measurement &other) {
  return isNear(one.resultTotal, other.resultTotal, 1e-5) &&
         isNear(one.errorTotal, other.errorTotal, 1e-3) && one.notFinite == other.notFinite;
}

Trial Lab::with(ExperimentKind kind, unsigned argument, std::string name) const {
  Trial trial = found.trial;
  trial.change = {kind, argument, std::move(name)};
  if (kind.alters != Alters::Run) trial.scale = Trial::Scale::Tighter;
  return trial;
}

bool Lab::affords(double seconds, double share) const {
  return runs_ < prospect.budget.runs && seconds_ + seconds <= share * prospect.budget.seconds;
}

void Lab::skip(ExperimentKind kind, const std::string &why) {
  if (prospect.budget.runs != 0) found.experiments.push_back(recordOf(kind, Outcome::NotRun, why));
}

std::optional<Measurement> Lab::spend(const Trial &trial, double expectedSeconds) {
  if (!affords(expectedSeconds, 1)) {
    if (!std::exchange(exhausted_, true)) skip(trial.change.kind, "it is over the budget");
    return std::nullopt;
  }
  const auto start = Clock::now();
  Measurement seen = measure_(trial);
  seconds_ += std::chrono::duration<double>(Clock::now() - start).count();
  if (seen.inapplicable.empty()) {
    ++runs_;
    return seen;
  }
  skip(trial.change.kind,
       (trial.change.name.empty() ? "" : trial.change.name + ": ") + seen.inapplicable);
  return std::nullopt;
}

std::optional<Measurement> Lab::run(const Trial &trial) {
  const bool isSmall = trial.change.kind.alters == Alters::Sizes;
  std::optional<Measurement> seen = spend(trial, isSmall ? 0 : first.trialSeconds);
  if (!seen) return std::nullopt;
  found.experiments.push_back(recordOf(trial.change.kind, outcomeOf(*seen), trial.change.name));
  return outcomeOf(*seen) == Outcome::NotRun ? std::nullopt : seen;
}

bool Lab::passes(const Trial &trial) {
  const std::optional<Measurement> seen = run(trial);
  return seen && isPass(outcomeOf(*seen));
}

bool Lab::staysMendedBy(const Trial &trial) {
  const std::optional<Measurement> again = run(with(experiment::kRepeat));
  observeIf(again && isPass(outcomeOf(*again)), {Sign::Varies});
  return again && !varies() && passes(trial);
}

void Lab::goOnFrom(Trial trial, Measurement seen) {
  if (!found.asCalled) found.asCalled = found.first;
  trial.change = {};
  trial.describe = false;
  found.trial = std::move(trial);
  found.first = std::move(seen);
  for (const RunWitness &witness : first.witnesses)
    if (std::ranges::count(found.witnesses, witness.cause, &RunWitness::cause) == 0)
      found.witnesses.push_back(witness);
}

bool Lab::sanitize(ExperimentKind tool) {
  if (prospect.emulated) return false;
  Trial trial = with(tool);
  trial.sanitizer = tool.id;
  const std::optional<Measurement> seen = spend(trial, kSanitizerSeconds);
  if (!seen) return false;
  found.experiments.push_back(
      recordOf(tool, outcomeOf(first),
               seen->witnesses.empty() ? "it reports nothing" : seen->witnesses.front().message));
  llvm::append_range(found.witnesses, seen->witnesses);
  return !seen->witnesses.empty();
}

void Lab::observe(Observation observation) {
  // A pass in part says nothing of the rest.
  if (!first.partial.empty() || !first.reduced.empty())
    observation.atBest = std::max(observation.atBest, Evidence::Witnessed);
  found.observations.push_back(std::move(observation));
}

bool Lab::observeIf(bool seen, Observation observation) {
  if (seen) observe(std::move(observation));
  return seen;
}

}  // namespace cutriage
