// The mbarriers of a block: their phases, who waits for them, and the copies that they track.
#pragma once

#include <functional>
#include <map>
#include <optional>

#include "cuda/copies.h"
#include "cuda/order.h"

namespace cutriage::cuda {

/// Every instruction on an mbarrier is a few of these. Each has an amount.
enum class MbarrierAction : uint8_t {
  Init,     ///< For so many arrivals.
  Arrive,   ///< So many times.
  Drop,     ///< Later phases need so many arrivals less.
  Expect,   ///< So many more bytes.
  Deliver,  ///< So many bytes, with the bulk copies that have named it.
  Adopt,    ///< The thread's own copies arrive with this phase.
  Wait,     ///< For the phase of that parity to be complete.
};

/// A test of a phase stops its thread until the phase is complete, or no other thread can go on.
/// That is one of the GPU's schedules, and it spares the engines the loop around the test.
class Mbarriers {
 public:
  /// A thread of another block.
  static constexpr unsigned kStranger = ~0U;

  struct Engine {
    Order &order;
    uint32_t &clock;
    /// The copies arrive, as writes of the thread that has waited.
    std::function<void(Batch, unsigned thread)> land;
    std::function<void(unsigned thread, bool isComplete)> resume;
  };
  explicit Mbarriers(Engine engine) : engine_(std::move(engine)) {}

  void beginBlock();
  bool exists(uint64_t address) const { return barriers_.contains(address); }
  /// Returns the number of the phase in which it acted. After a wait, `resume` is called, at once
  /// or later. Nothing happens to an mbarrier that does not exist, and a wait for one never ends.
  uint64_t act(unsigned thread, MbarrierAction action, uint64_t address, int32_t amount);

  bool hasWaiters() const { return !waiters_.empty(); }
  /// For when no thread can go on: all tests fail. Once that has changed nothing many times over,
  /// it gives a thread that will wait for ever instead.
  std::optional<unsigned> timeOut();

 private:
  struct Phase {
    Order::Clocks known{};
    std::vector<Batch> batches;
  };
  struct Barrier {
    int64_t expected = 0, missing = 0, bytes = 0;
    uint64_t phase = 0;
    Phase current, completed;
  };
  struct Waiter {
    unsigned thread;
    uint64_t address;
  };

  void completePhase(uint64_t address, Barrier &barrier);
  void letPass(unsigned thread, Phase &completed) const;

  Engine engine_;
  std::map<uint64_t, Barrier> barriers_;
  std::vector<Waiter> waiters_;
  unsigned timeOuts_ = 0;  ///< Since an mbarrier last changed.
};

}  // namespace cutriage::cuda
