// The order that named barriers, mbarriers, fences and flags give to accesses, beyond a block's own
// barrier.
#pragma once

#include <array>
#include <cstdint>
#include <unordered_map>
#include <vector>

namespace cutriage::cuda {

/// A kernel can name 16 barriers. The ones after those are where the warps of a warpgroup meet.
constexpr unsigned kFirstWarpgroupBarrier = 16;

/// It keeps time by warp, so what one lane orders counts for its whole warp. A `clock` is the
/// engine's, which goes on from block to block. Where it must have just ticked, it is `ticked`.
class Order {
 public:
  /// For each warp, the time before which its accesses are covered.
  using Clocks = std::array<uint32_t, 32>;

  void beginBlock(uint32_t clock);

  /// A warp comes to a barrier for so many `threads`. Returns a bit for each warp that has waited
  /// there and may go on.
  uint32_t arrive(unsigned warp, unsigned barrier, unsigned threads, bool waits, uint32_t ticked);
  /// All threads of the block have met.
  void meet(uint32_t ticked);

  void fence(unsigned warp, bool blockOnly, uint32_t ticked);
  /// A write to a flag hands on what the writer has fenced, to those who observe that flag later.
  void publish(unsigned warp, uint64_t flag, uint32_t clock);
  void observe(unsigned warp, uint64_t flag);

  /// Adds what the warp has done and what it knows of, for another to acquire.
  void release(unsigned warp, Clocks &to, uint32_t ticked) const;
  void acquire(unsigned warp, const Clocks &from);

  /// Whether what the warp `earlier` of this block did at `then` comes before what `warp` does now.
  bool orders(unsigned earlier, uint32_t then, unsigned warp) const {
    return then < warps_[warp].known[earlier];
  }
  /// The same for a warp of an earlier block. It does not tell one flag from another.
  bool ordersAcrossBlocks(unsigned earlier, uint32_t then) const;

 private:
  struct WarpClocks {
    Clocks known{}, fenced{}, fencedForGrid{};
  };
  struct NamedBarrier {
    Clocks known{};
    unsigned threads = 0;
    uint32_t waiting = 0;
  };
  struct Flag {
    Clocks known{};
    uint32_t written = 0;
  };
  struct Published {
    uint32_t blockStart = 0;
    Clocks known{};
  };

  std::array<WarpClocks, 32> warps_{};
  std::array<NamedBarrier, kFirstWarpgroupBarrier + 8> barriers_{};
  std::unordered_map<uint64_t, Flag> flags_;
  std::vector<Published> blocks_;
  uint32_t met_ = 0;       ///< When the block's threads last met.
  uint32_t observed_ = 0;  ///< The latest write to a flag that this block has seen.
  bool hasFenced_ = false;
};

/// Makes `clocks` cover all that `other` does.
void learn(Order::Clocks &clocks, const Order::Clocks &other);

}  // namespace cutriage::cuda
