#include "triage/diagnose/observation.h"

#include <algorithm>
#include <utility>

#include "llvm/ADT/STLExtras.h"

namespace cutriage {
namespace {

Explanation explanationBy(const Observation &observation) {
  const Meaning &meaning = meaningOf(observation.sign);
  std::string message(meaning.message);
  if (const size_t gap = message.find("{}"); gap != std::string::npos)
    message.replace(gap, 2, observation.detail);
  return {causeOf(observation), std::max(meaning.evidence, observation.atBest), observation.line,
          message, observation.pointers};
}

/// Two sources that agree outrank either alone.
void confirm(Observation &symptom, Outcome outcome, const Observations &all) {
  const auto fault = llvm::find_if(all, [&](const Observation &other) {
    return meaningOf(other.sign).role == Role::Fault && causeOf(other) == causeOf(symptom) &&
           stands(other, outcome, all);
  });
  if (fault != all.end())
    symptom = {Sign::Confirmed, explanationBy(*fault).message,   causeOf(symptom),
               fault->line,     explanationBy(symptom).evidence, fault->pointers};
}

const Observation *maskOf(const Observation &symptom, const Observations &all) {
  for (const Match &mask : meaningOf(symptom.sign).maskedBy)
    for (const Cause cause : mask.causes.list)
      for (const Observation &other : all)
        if (other.sign == mask.sign && causeOf(other) == cause &&
            mask.symptoms.has(causeOf(symptom)))
          return &other;
  return nullptr;
}

/// A fault is a bug of its own even where it is masked. Anything else becomes a part of its mask.
Explanation takeRoot(Observations &ranked) {
  const Meaning &meaning = meaningOf(ranked.front().sign);
  const Explanation first = explanationBy(ranked.front());
  const Observation *mask = maskOf(ranked.front(), ranked);
  Explanation root = mask != nullptr ? explanationBy(*mask) : first;
  if (mask == nullptr || meaning.role == Role::Fault) return root;
  if (root.cause == first.cause || root.cause == meaning.alsoShows) root.evidence = first.evidence;
  if (!first.message.empty()) root.message = first.message + "; " + root.message;
  ranked.erase(ranked.begin());
  return root;
}

/// Of two bugs that do not depend on each other, the one that can be acted on goes first.
bool leads(const Observation &other, const Explanation &root) {
  return meaningOf(other.sign).role == Role::Separate && other.line != 0 &&
         (root.line == 0 || explanationBy(other).evidence < root.evidence);
}

void locate(Explanation &root, const Observations &all) {
  const auto place =
      llvm::find_if(all, [](const Observation &one) { return meaningOf(one.sign).locates; });
  const Causes computations = {Family::Numeric,     Family::Logic,        Cause::Layout,
                               Cause::Divisibility, Cause::HardCodedSize, Cause::Unknown};
  if (root.line != 0 || place == all.end() || !computations.has(root.cause)) return;
  root.line = place->line;
  root.pointers = place->pointers;
  if (root.message != place->detail)
    root.message += (root.message.empty() ? "" : "; ") + place->detail;
}

bool isOtherCause(const Observation &observation, const Observations &all, const Label &label) {
  const Meaning &meaning = meaningOf(observation.sign);
  if (meaning.onlyBeside && !(label.rootCause && meaning.onlyBeside->has(*label.rootCause)))
    return false;
  return meaning.role == Role::Fault || meaning.role == Role::Aside ||
         (meaning.role != Role::Fallback && stands(observation, label.outcome, all));
}

}  // namespace

const std::vector<Meaning> &allMeanings() {
  using enum Cause;
  constexpr Cause Own = Unknown;
  // Faults that may be there though the values are right.
  static const Causes latent = {Family::Memory, Family::Sync, SharedTooSmall};
  // Faults of which the debugger sees only what follows.
  static const Causes upstream = {Causes(Family::Sync).without(WarpSynchronous), BlockTooLarge,
                                  GridOutOfRange, SharedTooLarge, WrongIdentity};
  static const std::vector<Meaning> table = {
#define SIGN(S, R, C, E, M, ...) \
  {.sign = Sign::S,              \
   .role = Role::R,              \
   .cause = (C),                 \
   .evidence = Evidence::E,      \
   .message = (M),               \
   __VA_ARGS__},
#include "triage/diagnose/observations.def"
  };
  return table;
}

const Meaning &meaningOf(Sign sign) { return allMeanings()[static_cast<size_t>(sign)]; }

Cause causeOf(const Observation &observation) {
  const Cause fixed = meaningOf(observation.sign).cause;
  return fixed == Cause::Unknown ? observation.cause : fixed;
}

bool stands(const Observation &observation, Outcome outcome, const Observations &all) {
  const Role role = meaningOf(observation.sign).role;
  const Cause cause = causeOf(observation);
  for (const Observation &other : all)
    for (const Match &ruledOut : meaningOf(other.sign).rulesOut)
      if (ruledOut.sign == observation.sign && ruledOut.causes.has(cause)) return false;
  return role == Role::Fault ? causesOf(outcome).has(cause)
                             : role != Role::Aside && role != Role::Fact;
}

void diagnose(Observations all, Label &label) {
  // Those of one sign keep the order of their source: lint's likeliest or a checker's earliest
  // first.
  std::ranges::stable_sort(all, {}, &Observation::sign);
  Observations ranked = all;
  for (Observation &observation : ranked)
    if (meaningOf(observation.sign).role == Role::Symptom) confirm(observation, label.outcome, all);
  std::ranges::stable_sort(ranked, {}, [&](const Observation &observation) {
    return std::pair(!stands(observation, label.outcome, all), observation.sign);
  });

  if (!ranked.empty() && stands(ranked.front(), label.outcome, all)) {
    Explanation root = takeRoot(ranked);
    locate(root, all);
    for (const Observation &other : ranked)
      if (leads(other, root))
        label.otherCauses.push_back(std::exchange(root, explanationBy(other)));
    if (!root.pointers.element) root.pointers.element = label.pointers.element;
    label.rootCause = root.cause;
    label.evidence = root.cause == Cause::Unknown ? Evidence::None : root.evidence;
    label.line = root.line;
    label.pointers = root.pointers;
    if (!root.message.empty()) label.summary += "; " + root.message;
  }
  for (const Observation &observation : ranked)
    if (isOtherCause(observation, all, label) &&
        std::ranges::count(label.otherCauses, causeOf(observation), &Explanation::cause) == 0)
      label.otherCauses.push_back(explanationBy(observation));
  std::erase_if(label.otherCauses, [&](const Explanation &other) {
    return other.cause == label.rootCause || other.cause == Cause::Unknown;
  });
}

}  // namespace cutriage
