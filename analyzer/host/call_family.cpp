#include "analyzer/host/call_family.h"

#include <cmath>

#include "analyzer/host/moves.h"

namespace cutriage::host {
namespace {

/// A little more than 32 bits count.
constexpr double mostAssumedElements = 0x1.2p32;
/// Beside raw pointers. Nearly every rounding division overflows just below 2^31.
constexpr int64_t mostAssumedInteger = 1 << 30;
constexpr size_t mostAxes = 6;
constexpr int64_t stepsToTie = 100'000;

/// The knobs that have to change by that factor with the first of them, if that is all it takes.
std::vector<Knob> tiedTo(Unit &unit, const Entry &entry, const Attempt &base, const Knob &knob,
                         double factor) {
  const auto scaled = [&](const Knob &one) { return std::llround(one.value * factor); };
  TaskCall call = base.call;
  turn(call, {{knob.part, knob.dim, scaled(knob)}});
  int64_t budget = stepsToTie;
  const Attempt grown =
      solveChecks(unit, entry, attemptCall(unit, entry, call), budget, {base.call.text});
  const std::vector<Knob> before = knobsOf(base.call), after = knobsOf(grown.call);
  if (!grown.isLegal() || before.size() != after.size()) return {};
  std::vector<Knob> tied{knob};
  for (const auto [old, now] : llvm::zip(before, after)) {
    const bool isFirst = old.part == knob.part && old.dim == knob.dim;
    if (now.value == old.value && !isFirst) continue;
    if (now.value != scaled(old)) return {};
    if (!isFirst) tied.push_back(old);
  }
  return tied;
}

/// Beside tensors, most integers are an axis or a mode.
bool sizesGrid(Unit &unit, const Entry &entry, const Attempt &base, Knob knob) {
  const auto blocksOf = [](const Attempt &attempt) {
    uint64_t blocks = 0;
    for (const Step &step : attempt.evaluation.facts.program.steps)
      if (const Launch *launch = std::get_if<Launch>(&step.work); launch && launch->grid)
        blocks += launch->grid->count();
    return blocks;
  };
  TaskCall call = base.call;
  knob.value *= 8;
  turn(call, {knob});
  const Attempt grown = attemptCall(unit, entry, call);
  return grown.isLegal() && blocksOf(grown) >= 4 * blocksOf(base);
}

/// That size of every tensor with the same shape, if they may grow together.
std::vector<Knob> tiedByShape(Unit &unit, const Entry &entry, TaskCall call, const Knob &knob) {
  const std::vector<TaskValue *> parts = partsOf(call);
  std::vector<Knob> tied = knobsOf(call);
  std::erase_if(tied, [&](const Knob &other) {
    return !other.dim || other.dim != knob.dim ||
           parts[other.part]->shape.sizes != parts[knob.part]->shape.sizes;
  });
  std::vector<Knob> grown = tied;
  for (Knob &one : grown) one.value *= 3;
  turn(call, grown);
  return attemptCall(unit, entry, call).isLegal() ? tied : std::vector<Knob>();
}

}  // namespace

CallFamily familyAround(Unit &unit, const Entry &entry, const Attempt &attempt) {
  TaskCall base = attempt.call;
  const std::vector<TaskValue *> parts = partsOf(base);
  const std::vector<Knob> knobs = knobsOf(base);
  const auto measuredDims = [&](const Knob &knob) {
    const auto known = attempt.trace.known.find(static_cast<int64_t>(knob.part));
    return known == attempt.trace.known.end() ? std::set<int64_t>() : known->second.dims;
  };
  CallFamily family{.entry = entry, .assumed = base};
  std::vector<std::vector<Knob>> groups;
  std::set<std::pair<size_t, std::optional<size_t>>> taken;
  for (const Knob &knob : knobs) {
    // Nothing says which fields of a struct are sizes, and which are strides that follow from them.
    const bool isSize = knob.dim
                            ? measuredDims(knob).contains(static_cast<int64_t>(*knob.dim))
                            : !parts[knob.part]->name.empty() &&
                                  (entry.takesPointers || sizesGrid(unit, entry, attempt, knob));
    if (!isSize || knob.value < (knob.dim || entry.takesPointers ? 2 : 1) ||
        groups.size() == mostAxes || taken.contains({knob.part, knob.dim}))
      continue;
    std::vector<Knob> tied = tiedTo(unit, entry, attempt, knob, 3);
    if (tied.empty()) tied = tiedByShape(unit, entry, base, knob);
    if (tied.empty()) tied = tiedTo(unit, entry, attempt, knob, 0.5);
    if (tied.empty()) continue;
    for (const Knob &one : tied) taken.emplace(one.part, one.dim);
    for (const Knob &other : knobs)
      if (other.dim && other.dim == knob.dim && measuredDims(other).empty() &&
          parts[other.part]->shape.sizes == parts[knob.part]->shape.sizes &&
          taken.emplace(other.part, other.dim).second)
        tied.push_back(other);
    double most = mostAssumedInteger;
    if (knob.dim) {
      int64_t elements = 1;
      for (const Knob &one : tied) elements = std::max(elements, parts[one.part]->shape.elements());
      most = mostAssumedElements / static_cast<double>(elements) * static_cast<double>(knob.value);
    }
    family.ranges.push_back({0, static_cast<int64_t>(most)});
    family.start.push_back(knob.value);
    groups.push_back(std::move(tied));
  }
  family.callAt = [base, groups](const CallFamily::Values &values) -> std::optional<TaskCall> {
    std::vector<Knob> turned;
    std::map<size_t, double> elements;
    for (const auto [group, value] : llvm::zip(groups, values))
      for (const Knob &knob : group) {
        turned.push_back({knob.part, knob.dim, knob.value * value / group[0].value});
        if (knob.dim)
          elements.emplace(knob.part, 1).first->second *= static_cast<double>(turned.back().value);
      }
    if (llvm::any_of(elements, [](const auto &one) { return one.second > mostAssumedElements; }))
      return std::nullopt;
    TaskCall call = base;
    turn(call, turned);
    return call;
  };
  return family;
}

}  // namespace cutriage::host
