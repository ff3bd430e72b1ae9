#include "triage/repair/suspects.h"

#include "llvm/ADT/STLExtras.h"
#include "triage/diagnose/causes.h"

namespace cutriage {
namespace {

struct Suiting {
  Causes causes;
  std::vector<Variation::Role> best, next;
};

/// The first row with the cause counts.
const Suiting *suitingOf(Cause cause) {
  using enum Cause;
  using enum Variation::Role;
  static const Suiting kRows[] = {
      {{BlockTooLarge, GridOutOfRange, SharedTooLarge}, {Launch}, {}},
      {SharedTooSmall, {SharedSize}, {Launch, Index}},
      {{IncompleteCoverage, ThreadMapping}, {Launch, Index, Bound, Exchange}, {Start}},
      {{GlobalOutOfBounds, SharedOutOfBounds, LocalOutOfBounds, MisalignedAccess},
       {Bound, Index},
       {Launch, SharedSize}},
      {IndexOverflow, {Width}, {}},
      {UninitializedRead, {Start, Launch, Index}, {Bound, Barrier}},
      {PartialTile, {Launch, Index, Bound}, {}},
      {MissingBarrier, {Barrier}, {Index}},
      {{GlobalRace, NonAtomicUpdate}, {Exchange, Index}, {Launch}},
      {{DivergentBarrier, ShuffleMask, Deadlock, EndlessLoop}, {Bound}, {Exchange}},
      {OutputShape, {Shape}, {Launch}},
      {{Divisibility, PowerOfTwo, HardCodedSize}, {Launch, Bound}, {Index}},
      {{Layout, WrongIndex}, {Index}, {Bound, Launch, Exchange}},
      {WrongIdentity, {Start}, {}},
      {IntegerArithmetic, {Value}, {Width}},
      {Family::Numeric, {Precision}, {}},
      {PartialReduction, {Bound, Exchange}, {Launch, Index}},
      {{MergedOutputs, MissingBroadcast}, {Exchange}, {}},
      {WrongScale, {Value, Exchange}, {Bound}},
      {StepOrder, {Order}, {Value}},
      {{MissingOperation, IgnoredParameter, MishandledParameter, WrongFormula},
       {Value, Order, Precision},
       {Start, Index}},
      {Unknown, {Index, Value, Exchange, Order, Start, Precision}, {Bound, Launch}}};
  const auto *row = llvm::find_if(kRows, [&](const Suiting &one) { return one.causes.has(cause); });
  return row == std::end(kRows) ? nullptr : row;
}

std::vector<Lead> leadsOf(unsigned line, const std::vector<RelatedLine> &related, unsigned rank) {
  std::vector<Lead> leads = {{line, rank}};
  for (const RelatedLine &other : related) leads.push_back({other.line, rank + 1});
  return leads;
}

}  // namespace

Suspect suspectOf(const Finding &finding, unsigned rank) {
  return {finding.cause, rank, leadsOf(finding.pos.line, finding.related, rank), finding.fix};
}

std::vector<Suspect> suspectsIn(const Label &label) {
  const Causes fitting = causesOf(label.outcome);
  std::vector<Suspect> suspects;
  const auto rankOf = [&](Cause cause) {
    return label.rootCause.value_or(cause) == cause ? 0U : 1U;
  };
  for (const Finding &finding : label.findings)
    if (fitting.has(finding.cause) &&
        (finding.severity == Severity::Error ||
         (finding.severity == Severity::Warning && finding.fix && !finding.witness.empty())))
      suspects.push_back(suspectOf(finding, rankOf(finding.cause)));
  if (label.outcome == Outcome::CompileError) return suspects;

  if (label.rootCause)
    suspects.push_back({*label.rootCause, 0, leadsOf(label.line, label.pointers.related, 0)});
  for (const Explanation &other : label.otherCauses)
    if (fitting.has(other.cause))
      suspects.push_back({other.cause, 1, leadsOf(other.line, other.pointers.related, 1)});
  for (const RunWitness &witness : label.witnesses)
    if (const unsigned rank = rankOf(witness.cause); fitting.has(witness.cause))
      suspects.push_back({witness.cause, rank, {{witness.line, rank}, {witness.otherLine, rank}}});
  // The cause may be no more than a symptom. No small edit makes up for a missing kernel, though.
  constexpr unsigned kRankOfAnyCause = 3;
  if (label.outcome == Outcome::WrongValues && label.rootCause != Cause::Placeholder &&
      familyOf(label.rootCause.value_or(Cause::Unknown)) != Family::Cheat)
    suspects.push_back({Cause::Unknown, kRankOfAnyCause});
  return suspects;
}

std::optional<unsigned> misfitOf(Variation::Role role, Cause cause) {
  constexpr unsigned kOfNextBest = 3;
  const Suiting *row = suitingOf(cause);
  if (row != nullptr && llvm::is_contained(row->best, role)) return 0;
  if (row != nullptr && llvm::is_contained(row->next, role)) return kOfNextBest;
  return std::nullopt;
}

bool hasSuitingEdits(Cause cause) { return suitingOf(cause) != nullptr; }

Cause causeShownBy(Variation::Role role) {
  switch (role) {
    case Variation::Role::Index:
      return Cause::WrongIndex;
    case Variation::Role::Value:
      return Cause::WrongFormula;
    case Variation::Role::Order:
      return Cause::StepOrder;
    default:
      return Cause::Unknown;
  }
}

}  // namespace cutriage
