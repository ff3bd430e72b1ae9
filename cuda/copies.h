// When an asynchronous copy arrives: only at the wait that covers its group, or its mbarrier.
#pragma once

#include <algorithm>
#include <cstdint>
#include <unordered_map>
#include <vector>

namespace cutriage::cuda {

/// The copies of a queue that were started before some time. A thread's queue has its number, and
/// that of an mbarrier's bulk copies has its address.
struct Batch {
  uint64_t queue = 0;
  uint32_t before = 0;
};

/// Those of one block. A `Copy` has an `address` and the `thread` that started it.
template <typename Copy>
class PendingCopies {
 public:
  /// `mbarrier` is 0 for a copy of the thread's groups. That replaces one to the same address, so a
  /// thread that never waits keeps few.
  void add(const Copy &copy, uint64_t mbarrier, uint32_t clock) {
    Queue &queue = queues_[mbarrier != 0 ? mbarrier : copy.thread];
    if (mbarrier == 0)
      std::erase_if(queue.entries,
                    [&](const Entry &entry) { return entry.copy.address == copy.address; });
    queue.entries.push_back({copy, queue.committed, clock});
  }

  void commit(unsigned thread) { ++queues_[thread].committed; }

  /// Calls `arrive` for the copies of all but the `newest` groups that have been committed.
  template <typename Arrive>
  void wait(unsigned thread, uint64_t newest, const Arrive &arrive) {
    Queue &queue = queues_[thread];
    take(queue, arrive, [&](const Entry &entry) { return queue.committed - entry.group > newest; });
  }

  template <typename Arrive>
  void land(Batch batch, const Arrive &arrive) {
    take(queues_[batch.queue], arrive,
         [&](const Entry &entry) { return entry.clock < batch.before; });
  }

  /// Forgets them all, after a call of `abandon` for each.
  template <typename Abandon>
  void clear(const Abandon &abandon) {
    for (auto &[key, queue] : queues_) take(queue, abandon, [](const Entry &) { return true; });
  }

 private:
  struct Entry {
    Copy copy;
    uint64_t group;
    uint32_t clock;
  };
  struct Queue {
    std::vector<Entry> entries;
    uint64_t committed = 0;
  };

  template <typename Visit, typename IsDue>
  static void take(Queue &queue, const Visit &visit, const IsDue &isDue) {
    auto entry = queue.entries.begin();
    for (; entry != queue.entries.end() && isDue(*entry); ++entry) visit(entry->copy);
    queue.entries.erase(queue.entries.begin(), entry);
  }

  std::unordered_map<uint64_t, Queue> queues_;
};

}  // namespace cutriage::cuda
