#include "cuda/races.h"

#include <algorithm>

namespace cutriage::cuda {

RaceKind kindOf(const Race &race, std::span<const Race> all) {
  const auto collides = [&](const Race &other) {
    return other.bothWrite && other.first == other.second && other.first.line == race.first.line &&
           other.first.line == race.second.line;
  };
  const auto isSamePair = [&](const Race &other) {
    return std::minmax(other.first, other.second) == std::minmax(race.first, race.second);
  };
  const auto crossesWarps = [&](const Race &other) { return !other.sameWarp && isSamePair(other); };
  const auto crossesBlocks = [&](const Race &other) {
    return !other.sameBlock && isSamePair(other);
  };
  if (std::ranges::any_of(all, collides)) return RaceKind::Collision;
  if (!race.sameBlock || std::ranges::any_of(all, crossesBlocks)) return RaceKind::AcrossBlocks;
  return std::ranges::any_of(all, crossesWarps) ? RaceKind::MissingBarrier
                                                : RaceKind::WarpSynchronous;
}

}  // namespace cutriage::cuda
