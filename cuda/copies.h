// When an asynchronous copy arrives: only at the wait that covers its group.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace cutriage::cuda {

/// Those of one thread. A `Copy` has an `address`.
template <typename Copy>
class PendingCopies {
 public:
  /// It replaces one to the same address, so a thread that never waits keeps few.
  void add(const Copy &copy) {
    std::erase_if(pending_, [&](const Entry &entry) { return entry.copy.address == copy.address; });
    pending_.push_back({copy, committed_});
  }

  void commit() { ++committed_; }

  /// Calls `arrive` for the copies of all but the `newest` groups that have been committed.
  template <typename Arrive>
  void wait(uint64_t newest, const Arrive &arrive) {
    auto entry = pending_.begin();
    for (; entry != pending_.end() && committed_ - entry->group > newest; ++entry)
      arrive(entry->copy);
    pending_.erase(pending_.begin(), entry);
  }

 private:
  struct Entry {
    Copy copy;
    uint64_t group;
  };
  std::vector<Entry> pending_;
  uint64_t committed_ = 0;
};

}  // namespace cutriage::cuda
