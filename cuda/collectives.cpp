// docs/internals/adding-a-collective.md says how to add a row.
#include "cuda/collectives.h"

#include <algorithm>
#include <bit>
#include <functional>

#include "cuda/formats.h"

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
  return {lane.read(inside ? source : self, 1, /*feeds=*/1), inside};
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

// In a tile of 8 by 8 halves, four lanes in a row share a row, and each has two halves of it.

/// Two halves from two lanes' operands: the upper ones, or the lower.
uint64_t pairOf(const Lane &lane, unsigned first, unsigned second, unsigned operand, bool upper,
                unsigned result) {
  const auto half = [&](unsigned from) {
    return lane.read(from, operand, 1 << result) >> (upper ? 16 : 0) & 0xFFFF;
  };
  return half(first) | half(second) << 16;
}

/// Each lane brings a line of one of four tiles, and takes its part of each tile.
template <bool AreColumns>
Results linesToTiles(const Lane &lane) {
  const unsigned row = lane.number / 4, pair = lane.number % 4;
  Results tiles;
  for (unsigned tile = 0; tile < 4; ++tile)
    tiles[tile] = AreColumns ? pairOf(lane, 8 * tile + 2 * pair, 8 * tile + 2 * pair + 1,
                                      1 + row / 2, row % 2, tile)
                             : lane.read(8 * tile + row, 1 + pair, 1 << tile);
  return tiles;
}

template <bool AreColumns>
Results tilesToLines(const Lane &lane) {
  const unsigned line = lane.number % 8, tile = 1 + lane.number / 8;
  Results words;
  for (unsigned word = 0; word < 4; ++word)
    words[word] = AreColumns ? pairOf(lane, 8 * word + line / 2, 8 * word + 4 + line / 2, tile,
                                      line % 2, word)
                             : lane.read(4 * line + word, tile, 1 << word);
  return words;
}

int32_t fromSignedByte(uint32_t bits) { return static_cast<int8_t>(bits); }
int32_t fromUnsignedByte(uint32_t bits) { return bits & 0xFF; }

/// The product of 16 rows and 8 columns. The operands are four tiles of rows (upper and lower, for
/// each half of the depth) and two of columns. A lane takes two elements of an upper row, and the
/// two 8 rows below.
template <unsigned Bits, auto ValueOfA, auto ValueOfB = ValueOfA>
Results multiplyTiles(const Lane &lane) {
  decltype(ValueOfA(0)) sums[4] = {};
  const unsigned row = lane.number / 4 * 4, column = lane.number % 4 * 8;
  for (unsigned part = 0; part < 2; ++part)
    for (unsigned holder = 0; holder < 4; ++holder) {
      const uint64_t a[] = {lane.read(row + holder, 1 + 2 * part, 0b0011),
                            lane.read(row + holder, 2 + 2 * part, 0b1100)};
      const uint64_t b[] = {lane.read(column + holder, 5 + part, 0b0101),
                            lane.read(column + 4 + holder, 5 + part, 0b1010)};
      for (unsigned shift = 0; shift < 32; shift += Bits)
        for (unsigned place = 0; place < 4; ++place)
          sums[place] += ValueOfA(a[place / 2] >> shift) * ValueOfB(b[place % 2] >> shift);
    }
  Results results;
  std::ranges::transform(sums, results.begin(),
                         [](auto sum) { return std::bit_cast<uint32_t>(sum); });
  return results;
}

constexpr unsigned kProductSteps = 32;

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
    {"rows.to.tiles", 0, linesToTiles<false>},
    {"columns.to.tiles", 0, linesToTiles<true>},
    {"tiles.to.rows", 0, tilesToLines<false>},
    {"tiles.to.columns", 0, tilesToLines<true>},
    {"mma.f16.f16", 0, multiplyTiles<16, fromHalf>, kProductSteps},
    {"mma.bf16.bf16", 0, multiplyTiles<16, fromBfloat>, kProductSteps},
    {"mma.tf32.tf32", 0, multiplyTiles<32, fromTf32>, kProductSteps},
    {"mma.e4m3.e4m3", 0, multiplyTiles<8, fromE4m3>, kProductSteps},
    {"mma.e4m3.e5m2", 0, multiplyTiles<8, fromE4m3, fromE5m2>, kProductSteps},
    {"mma.e5m2.e4m3", 0, multiplyTiles<8, fromE5m2, fromE4m3>, kProductSteps},
    {"mma.e5m2.e5m2", 0, multiplyTiles<8, fromE5m2>, kProductSteps},
    {"mma.s8.s8", 0, multiplyTiles<8, fromSignedByte>, kProductSteps},
    {"mma.s8.u8", 0, multiplyTiles<8, fromSignedByte, fromUnsignedByte>, kProductSteps},
    {"mma.u8.s8", 0, multiplyTiles<8, fromUnsignedByte, fromSignedByte>, kProductSteps},
    {"mma.u8.u8", 0, multiplyTiles<8, fromUnsignedByte>, kProductSteps},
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
