// docs/internals/adding-a-collective.md says how to add a row.
#include "cuda/collectives.h"

#include <algorithm>
#include <bit>
#include <functional>

namespace cutriage::cuda {
namespace {

enum class Shuffle { Index, Up, Down, Butterfly };

/// The operands are the value, the lane or distance, and the bounds of the lane's segment.
template <Shuffle How>
Results shuffle(const Lane &lane) {
  const int self = lane.number, step = lane.read(self, 2) & 31, bounds = lane.read(self, 3);
  const int segment = bounds >> 8 & 31, limit = (self & segment) | (bounds & 31 & ~segment);
  const int source = How == Shuffle::Up          ? self - step
                     : How == Shuffle::Down      ? self + step
                     : How == Shuffle::Butterfly ? self ^ step
                                                 : (self & segment) | (step & ~segment);
  const bool inside = How == Shuffle::Up ? source >= limit : source <= limit;
  return {lane.read(inside ? source : self, 1), inside};
}

/// The members whose operand is `value`.
uint32_t holding(const Lane &lane, uint64_t value) {
  uint32_t found = 0;
  for (uint32_t rest = lane.members; rest != 0; rest &= rest - 1)
    if (lane.read(std::countr_zero(rest), 1) == value) found |= rest & -rest;
  return found;
}

uint32_t alike(const Lane &lane) { return holding(lane, lane.read(lane.number, 1)); }

Results matchAll(const Lane &lane) {
  return alike(lane) == lane.members ? Results{lane.members, 1} : Results{};
}

template <typename Number, auto Combine>
Results reduce(const Lane &lane) {
  Number total = lane.read(lane.number, 1);
  for (uint32_t rest = lane.members & ~(1U << lane.number); rest != 0; rest &= rest - 1)
    total = Combine(total, static_cast<Number>(lane.read(std::countr_zero(rest), 1)));
  return {static_cast<uint32_t>(total)};
}

constexpr auto kLesser = [](auto a, auto b) { return std::min(a, b); };
constexpr auto kGreater = [](auto a, auto b) { return std::max(a, b); };

constexpr Collective kCollectives[] = {
    {"shfl.sync.idx", 0, shuffle<Shuffle::Index>},
    {"shfl.sync.up", 0, shuffle<Shuffle::Up>},
    {"shfl.sync.down", 0, shuffle<Shuffle::Down>},
    {"shfl.sync.bfly", 0, shuffle<Shuffle::Butterfly>},
    {"vote.ballot.sync", 0, [](const Lane &lane) { return Results{holding(lane, 1)}; }},
    {"vote.all.sync", 0, [](const Lane &lane) { return Results{holding(lane, 0) == 0}; }},
    {"vote.any.sync", 0, [](const Lane &lane) { return Results{holding(lane, 1) != 0}; }},
    {"vote.uni.sync", 0, [](const Lane &lane) { return Results{alike(lane) == lane.members}; }},
    {"match.any.sync", 0, [](const Lane &lane) { return Results{alike(lane)}; }},
    {"match.all.sync", 0, matchAll},
    {"redux.sync.add", 1, reduce<uint32_t, std::plus{}>},
    {"redux.sync.min", 1, reduce<int32_t, kLesser>},
    {"redux.sync.max", 1, reduce<int32_t, kGreater>},
    {"redux.sync.umin", 1, reduce<uint32_t, kLesser>},
    {"redux.sync.umax", 1, reduce<uint32_t, kGreater>},
    {"redux.sync.and", 1, reduce<uint32_t, std::bit_and{}>},
    {"redux.sync.or", 1, reduce<uint32_t, std::bit_or{}>},
    {"redux.sync.xor", 1, reduce<uint32_t, std::bit_xor{}>},
    {"bar.warp.sync", 0, [](const Lane &) { return Results{}; }},
    {"activemask", Collective::kNoMask, [](const Lane &lane) { return Results{lane.present}; }},
};

}  // namespace

const Collective *findCollective(llvm::StringRef name) {
  for (const Collective &collective : kCollectives)
    if (name.starts_with(collective.name)) return &collective;
  return nullptr;
}

}  // namespace cutriage::cuda
