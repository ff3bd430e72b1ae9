#include "analyzer/host/size_search.h"

#include <bit>
#include <cmath>

namespace cutriage::host {
namespace {

using Values = CallFamily::Values;
/// The sizes that move.
using Axes = std::vector<size_t>;

constexpr int64_t hostStepsOfFamily = 8'000'000;
/// It fills a whole number of any usual tile.
constexpr int64_t fullTilesSize = 1024;

/// A fault as two calls may share it.
struct Breakage {
  enum class Kind { Refusal, HostOverflow, DivisionByZero, Overflow, Overrun } kind;
  unsigned line = 0;
  auto operator<=>(const Breakage &) const = default;
};
using Breakages = std::set<Breakage>;

std::optional<Breakage> breakageOf(const HostFault &fault) {
  if (fault.kind == HostFault::Kind::DivisionByZero)
    return Breakage{Breakage::Kind::DivisionByZero, fault.pos.line};
  if (fault.kind != HostFault::Kind::Overflow) return std::nullopt;
  return Breakage{Breakage::Kind::HostOverflow, fault.pos.line};
}

std::optional<Breakage> breakageOf(const Hazard &hazard) {
  if (hazard.kind == Hazard::Kind::Overflow && hazard.consumed)
    return Breakage{Breakage::Kind::Overflow, hazard.event.pos.line};
  // Past the shared memory of a launch, a read can fault whatever becomes of its value.
  if (hazard.kind == Hazard::Kind::OutOfBounds &&
      (hazard.consumed || hazard.element.space == MemorySpace::DynamicShared ||
       hazard.event.action != ThreadEvent::Action::Read))
    return Breakage{Breakage::Kind::Overrun, hazard.event.pos.line};
  return std::nullopt;
}

Breakages breakagesOf(const Unit &unit, const Scenario &scenario) {
  Breakages found;
  for (const LaunchSite &site : scenario.host.launches) {
    const Launch &launch = scenario.launchAt(site.step);
    if (!site.errorDismissed && refusalOf(launch, resourcesOf(unit.compile, launch.symbol),
                                          unit.gpu) != LaunchRefusal::None)
      found.insert({Breakage::Kind::Refusal, scenario.positionOf(site.step).line});
  }
  for (const HostFault &fault : scenario.host.faults)
    if (const auto breakage = breakageOf(fault)) found.insert(*breakage);
  for (const Hazard &hazard : scenario.device.hazards)
    if (const auto breakage = breakageOf(hazard)) found.insert(*breakage);
  return found;
}

/// What follows from an overflow says nothing new.
void dropConsequences(Scenario &scenario) {
  const auto has = [](const auto &faults, Breakage::Kind kind) {
    return llvm::any_of(faults, [&](const auto &fault) {
      return breakageOf(fault) && breakageOf(fault)->kind == kind;
    });
  };
  if (has(scenario.host.faults, Breakage::Kind::HostOverflow)) {
    scenario.host.launches.clear();
    scenario.device.hazards.clear();
  }
  if (has(scenario.device.hazards, Breakage::Kind::Overflow))
    std::erase_if(scenario.device.hazards,
                  [](const Hazard &hazard) { return hazard.kind != Hazard::Kind::Overflow; });
}

/// No check has refused it, as far as it was followed.
bool isAccepted(const Attempt &attempt) {
  const std::vector<HostFault> &faults = attempt.evaluation.facts.faults;
  return attempt.isLegal() || (attempt.passes() && attempt.evaluation.exhausted) ||
         (!faults.empty() && faults.back().kind == HostFault::Kind::DivisionByZero);
}

/// Walks through the calls of a family.
class SizeWalk {
 public:
  SizeWalk(Unit &unit, const CallFamily &family) : unit_(unit), family_(family) {
    for (size_t axis = 0; axis < family.start.size(); ++axis) {
      all_.push_back(axis);
      steps_.push_back(stepOf(axis));
    }
  }

  const Axes &all() const { return all_; }

  /// Nothing unless the call is accepted.
  std::optional<Scenario> follow(const Values &values) {
    const std::optional<TaskCall> call = family_.callAt(values);
    if (!call || hostSteps_ <= 0) return std::nullopt;
    Attempt attempt = attemptCall(unit_, family_.entry, *call);
    hostSteps_ -= static_cast<int64_t>(attempt.evaluation.steps);
    if (!isAccepted(attempt)) return std::nullopt;
    attempt.call.difference = "in the call " + attempt.call.text;
    Scenario scenario = family_.assumed ? assumedScenario(std::move(attempt), &*family_.assumed)
                                        : Scenario{Scenario::Basis::Task, std::move(attempt.call),
                                                   std::move(attempt.evaluation.facts)};
    dropConsequences(scenario);
    return scenario;
  }

  /// With each of the axes as near to `size` as its range and its step allow, and not above.
  Values at(const Axes &axes, int64_t size) const {
    Values values = family_.start;
    for (const size_t axis : axes) {
      const int64_t room = std::min(size, family_.ranges[axis].most) - values[axis];
      values[axis] += std::max<int64_t>(room, 0) / steps_[axis] * steps_[axis];
    }
    return values;
  }

  int64_t bottomOf(const Axes &axes) const {
    return std::ranges::min(
        llvm::to_vector(llvm::map_range(axes, [&](size_t axis) { return family_.start[axis]; })));
  }

  /// The largest size up to which `holds`, and the next that was tried; 0 for none.
  std::pair<int64_t, int64_t> climb(const Axes &axes, llvm::function_ref<bool(int64_t)> holds) {
    int64_t low = bottomOf(axes), top = low;
    for (const size_t axis : axes) top = std::max(top, family_.ranges[axis].most);
    while (low < top) {
      const int64_t next = std::min(std::max<int64_t>(low, 1) * 8, top);
      if (!holds(next)) return narrow(axes, low, next, holds);
      low = next;
    }
    return {low, 0};
  }

  /// From a size that `holds` and a larger that does not, to two such that are neighbours.
  std::pair<int64_t, int64_t> narrow(const Axes &axes, int64_t low, int64_t high,
                                     llvm::function_ref<bool(int64_t)> holds) const {
    const int64_t step = axes.size() == 1 ? steps_[axes[0]] : 1;
    const auto test = [&](int64_t size) {
      if (low < size && size < high) (holds(size) ? low : high) = size;
    };
    // Most limits lie at a power of two, or just beside one.
    test(low + step);
    while (high > 2 * std::max<int64_t>(low, 1)) {
      const double middle = std::sqrt(static_cast<double>(low) * static_cast<double>(high));
      test(static_cast<int64_t>(std::max(std::bit_floor(static_cast<uint64_t>(middle)),
                                         std::bit_ceil<uint64_t>(low + 1))));
    }
    test(low + step);
    test(high - step);
    while (high - low > step) test(low + std::max((high - low) / 2 / step, int64_t{1}) * step);
    return {low, high};
  }

 private:
  /// How far apart the legal values lie.
  int64_t stepOf(size_t axis) {
    const int64_t start = family_.start[axis];
    for (int64_t step = 1; step < start; step *= 2) {
      Values values = family_.start;
      values[axis] += step;
      if (follow(values)) return step;
    }
    return std::max<int64_t>(start, 1);
  }

  Unit &unit_;
  const CallFamily &family_;
  Axes all_;
  Values steps_;
  int64_t hostSteps_ = hostStepsOfFamily;
};

class SizeSearch {
 public:
  SizeSearch(Unit &unit, const CallFamily &family, const DeviceRun &runDevice, int &deviceRuns,
             Facts &facts)
      : unit_(unit),
        family_(family),
        runDevice_(runDevice),
        deviceRuns_(deviceRuns),
        facts_(facts),
        walk_(unit, family) {}

  void run() {
    Breakages unshrunk;
    for (const Scenario &scenario : facts_.scenarios) {
      const bool isOwn = scenario.call.entry == family_.entry.name;
      (isOwn && !scenario.isSmallest ? unshrunk : known_).merge(breakagesOf(unit_, scenario));
    }
    if (family_.assumed) {
      if (!family_.isSecondary) shrink(unshrunk);
      // The host code alone shows a refusal, so finding its smallest size costs little.
      std::erase_if(unshrunk, [](Breakage one) { return one.kind == Breakage::Kind::Refusal; });
      known_.merge(unshrunk);
      for (const size_t axis : walk_.all()) fillTiles(axis);
      if (family_.isSecondary) return;
    } else if (const std::optional<Scenario> least = runWhole(family_.start)) {
      known_.merge(breakagesOf(unit_, *least));
    }
    for (const size_t axis : walk_.all()) grow({axis});
    if (!family_.assumed && walk_.all().size() > 1) grow(walk_.all());
    if (family_.assumed) tryEmpty();
  }

 private:
  std::optional<Scenario> runWhole(const Values &values) {
    std::optional<Scenario> scenario = walk_.follow(values);
    if (!scenario || deviceRuns_ <= 0) return std::nullopt;
    --deviceRuns_;
    // As a variant it gets the small budget, which is enough for these faults.
    const Scenario::Basis basis = std::exchange(scenario->basis, Scenario::Basis::Variant);
    scenario->device = runDevice_(*scenario);
    scenario->basis = basis;
    dropConsequences(*scenario);
    return scenario;
  }

  bool isNew(const Scenario &scenario) const {
    return !std::ranges::includes(known_, breakagesOf(unit_, scenario));
  }

  void keep(Scenario scenario) {
    const auto isOld = [&](const auto &fault) {
      const std::optional<Breakage> breakage = breakageOf(fault);
      return !breakage || known_.contains(*breakage);
    };
    std::erase_if(scenario.host.faults, isOld);
    std::erase_if(scenario.device.hazards, isOld);
    scenario.device = {.hazards = std::move(scenario.device.hazards)};
    scenario.host.gaps.clear();
    scenario.host.returned.reset();
    scenario.isSmallest = true;
    known_.merge(breakagesOf(unit_, scenario));
    facts_.scenarios.push_back(std::move(scenario));
  }

  /// Looks for a tiny call that shows what a larger one has shown.
  void shrink(const Breakages &shown) {
    for (const int64_t size : {1, 2, 3}) {
      if (std::ranges::includes(known_, shown)) return;
      std::optional<Scenario> tiny = runWhole(Values(family_.start.size(), size));
      if (tiny && isNew(*tiny) && std::ranges::includes(shown, breakagesOf(unit_, *tiny)))
        keep(std::move(*tiny));
    }
  }

  /// The other sizes go down too, where the fault does not need them.
  void keepSmallest(Scenario scenario, const Axes &axes, Values values, bool needsDevice) {
    const Values found = values;
    for (const size_t axis : walk_.all())
      if (!llvm::is_contained(axes, axis) && family_.assumed) values[axis] = 1;
    if (values != found)
      if (std::optional<Scenario> smaller = needsDevice ? runWhole(values) : walk_.follow(values))
        if (breakagesOf(unit_, *smaller) == breakagesOf(unit_, scenario))
          scenario = std::move(*smaller);
    keep(std::move(scenario));
  }

  /// There the last thread of a block has work, which the other sizes do not give it.
  void fillTiles(size_t axis) {
    const Values values = walk_.at({axis}, fullTilesSize);
    if (const auto host = walk_.follow(values); host && !isNew(*host))
      growOnDevice({axis}, fullTilesSize);
  }

  void grow(const Axes &axes) {
    const std::optional<Scenario> start = walk_.follow(family_.start);
    if (!start) return;
    const Breakages atStart = breakagesOf(unit_, *start);
    const auto [sound, next] = walk_.climb(axes, [&](int64_t size) {
      const std::optional<Scenario> scenario = walk_.follow(walk_.at(axes, size));
      return scenario && std::ranges::includes(atStart, breakagesOf(unit_, *scenario));
    });
    if (next != 0)
      if (auto broken = walk_.follow(walk_.at(axes, next)); broken && isNew(*broken))
        keepSmallest(std::move(*broken), axes, walk_.at(axes, next), false);
    growOnDevice(axes, sound);
    // A user's range often ends at a round size, which hides a ragged end.
    if (!family_.assumed) growOnDevice(axes, sound - 1);
  }

  void growOnDevice(const Axes &axes, int64_t size) {
    if (size <= walk_.bottomOf(axes)) return;
    std::optional<Scenario> broken = runWhole(walk_.at(axes, size));
    if (!broken || !isNew(*broken)) return;
    Scenario largest = *broken;
    const int64_t smallest = walk_
                                 .narrow(axes, walk_.bottomOf(axes), size,
                                         [&](int64_t smaller) {
                                           auto scenario = runWhole(walk_.at(axes, smaller));
                                           if (!scenario || !isNew(*scenario)) return true;
                                           broken = std::move(scenario);
                                           return false;
                                         })
                                 .second;
    keepSmallest(std::move(*broken), axes, walk_.at(axes, smallest), true);
    if (isNew(largest)) keep(std::move(largest));
  }

  /// One empty launch says enough of a function.
  void tryEmpty() {
    if (family_.entry.takesPointers) return;
    const Values ones(family_.start.size(), 1);
    for (const Values &others : {ones, family_.start})
      for (const size_t axis : walk_.all()) {
        Values values = others;
        values[axis] = 0;
        std::optional<Scenario> empty = walk_.follow(values);
        if (!empty || breakagesOf(unit_, *empty).empty()) continue;
        if (isNew(*empty)) keep(std::move(*empty));
        return;
      }
  }

  Unit &unit_;
  const CallFamily &family_;
  const DeviceRun &runDevice_;
  int &deviceRuns_;
  Facts &facts_;
  SizeWalk walk_;
  Breakages known_;
};

}  // namespace

std::vector<Scenario> followCorners(Unit &unit, CallFamily &family) {
  const auto passes = [&](const Values &values) {
    const std::optional<TaskCall> call = family.callAt(values);
    return call && attemptCall(unit, family.entry, *call).passes();
  };
  Values least;
  for (const SizeRange &range : family.ranges) least.push_back(range.least);
  Values &start = family.start = least;
  for (int64_t multiple = 2; !passes(start); multiple *= 2) {
    if (multiple > 1024) return {};
    for (const auto [value, range] : llvm::zip(start, family.ranges))
      value = std::min(std::max((range.least + multiple - 1) / multiple, int64_t{1}) * multiple,
                       range.most);
  }
  for (size_t axis = 0; axis < start.size(); ++axis) {
    Values lower = start;
    for (lower[axis] = least[axis]; lower[axis] < start[axis] && !passes(lower);)
      lower[axis] = static_cast<int64_t>(std::bit_ceil<uint64_t>(lower[axis] + 1));
    start[axis] = std::min(start[axis], lower[axis]);
  }
  SizeWalk walk(unit, family);
  const int64_t top =
      walk.climb(walk.all(),
                 [&](int64_t size) { return walk.follow(walk.at(walk.all(), size)).has_value(); })
          .first;
  const Values most = walk.at(walk.all(), top);
  Values ragged = most;
  for (const size_t axis : walk.all()) ragged[axis] = walk.at({axis}, most[axis] - 1)[axis];
  std::vector<Scenario> corners;
  for (const Values &values : std::set{start, ragged, most})
    if (std::optional<Scenario> corner = walk.follow(values)) corners.push_back(std::move(*corner));
  return corners;
}

void searchSizes(Unit &unit, const CallFamily &family, const DeviceRun &runDevice, int &deviceRuns,
                 Facts &facts) {
  if (!family.start.empty()) SizeSearch(unit, family, runDevice, deviceRuns, facts).run();
}

}  // namespace cutriage::host
