// Records tasks beside the workshop's jobs, so that a slow one holds up only its own kernels.
#pragma once

#include <atomic>
#include <thread>

#include "triage/workshop.h"

namespace cutriage {

class RecordingQueue {
 public:
  struct Entry {
    Path task;
    std::deque<Workshop::Chore> lints;  ///< They go to the workshop once it is recorded.
  };

  RecordingQueue(std::vector<Entry> entries, unsigned threads, Linter &linter, Workshop &workshop)
      : entries_(std::move(entries)) {
    for (size_t count = 0; count < entries_.size(); ++count) workshop.expectLints();
    while (threads_.size() < std::min<size_t>(threads, entries_.size()))
      threads_.emplace_back([this, &linter, &workshop] {
        for (size_t place = 0; (place = next_++) < entries_.size();) {
          linter.prepare(entries_[place].task);
          workshop.addExpectedLints(std::move(entries_[place].lints));
        }
      });
  }

 private:
  std::vector<Entry> entries_;
  std::atomic<size_t> next_ = 0;
  std::vector<std::jthread> threads_;
};

}  // namespace cutriage
