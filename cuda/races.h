// Which race is which mistake.
#pragma once

#include <compare>
#include <cstdint>
#include <span>

namespace cutriage::cuda {

enum class RaceKind : uint8_t {
  MissingBarrier,
  WarpSynchronous,  ///< It would go if the lanes of a warp ran in lockstep.
  Collision,        ///< Threads write an element from one statement, so no barrier helps.
  AcrossBlocks,     ///< The two places also meet in different blocks, which no barrier orders.
};

/// Two threads at one element with nothing to order them, of which at least one writes.
struct Race {
  struct Place {
    uint32_t line = 0, inLine = 0;
    auto operator<=>(const Place &) const = default;
  };
  Place first, second;
  bool bothWrite = false, sameBlock = false, sameWarp = false;
  bool operator==(const Race &) const = default;
};

/// `all` are the races seen with it. One pair of threads does not tell: the read in `total += x`
/// wants no barrier, and two lanes of a warp may be only the first of many that meet at a tile.
RaceKind kindOf(const Race &race, std::span<const Race> all);

}  // namespace cutriage::cuda
