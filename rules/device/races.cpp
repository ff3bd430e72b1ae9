#include "rules/device/races.h"

#include <algorithm>

namespace cutriage::device_rules {
namespace {

bool isSamePair(const Hazard &race, const Hazard &twin) {
  return std::minmax(race.event.pos, race.other->pos) ==
         std::minmax(twin.event.pos, twin.other->pos);
}

/// The two threads that lie furthest apart show what it takes to order them.
int distanceOf(const Hazard &race) {
  return race.event.block != race.other->block ? 2 : race.sameWarp ? 0 : 1;
}

}  // namespace

std::vector<Hazard> racesOf(const Scenario &scenario) {
  auto all = hazardsOf(scenario, Hazard::Kind::Race);
  std::vector<Hazard> races;
  std::ranges::copy_if(all, std::back_inserter(races), [&](const Hazard &race) {
    const auto isPreferred = [&](const Hazard &twin) {
      if (!isSamePair(race, twin)) return false;
      return distanceOf(twin) != distanceOf(race) ? distanceOf(twin) > distanceOf(race)
                                                  : race.event.pos < twin.event.pos;
    };
    return std::ranges::none_of(all, isPreferred);
  });
  return races;
}

bool isHarmful(const Scenario &scenario, const Hazard &race) {
  // What becomes of a read is followed only if the write came first.
  return std::ranges::any_of(hazardsOf(scenario, Hazard::Kind::Race), [&](const Hazard &twin) {
    return isSamePair(race, twin) &&
           (twin.consumed || twin.event.action != ThreadEvent::Action::Read);
  });
}

std::string describeRace(const Scenario &scenario, const Hazard &race) {
  const Launch &launch = scenario.launchAt(race.step);
  const auto name = [&](const ThreadEvent &event) {
    return race.event.block == race.other->block ? threadName(launch, event)
                                                 : fullName(launch, event);
  };
  return llvm::formatv("{0} {1} {2} while {3} {4} it on line {5}", name(race.event),
                       verbOf(race.event), nameOf(race.element), name(*race.other),
                       verbOf(*race.other), race.other->pos.line);
}

}  // namespace cutriage::device_rules
