// The order that streams, events and synchronization put on work, kept as vector clocks.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analyzer/launch.h"

namespace cutriage::host {

/// What one piece of work does to one buffer.
struct Access {
  BufferId buffer = 0;
  int64_t begin = 0;
  int64_t end = 0;
  bool wholeBuffer = false;
  bool writes = false;
  /// A kernel may touch any part of the range, or none; other work touches all of it.
  bool byKernel = false;
  std::string work;
  SourcePos pos;
  StreamId stream = 0;
  unsigned time = 0;
};

class Streams {
 public:
  /// A blocking stream waits for the legacy default stream, which is stream 0, and the reverse.
  StreamId create(bool blocking);
  /// What cudaStreamPerThread names: a blocking stream like any other.
  StreamId perThread() { return perThread_ != 0 ? perThread_ : perThread_ = create(true); }
  size_t count() const { return streams_.size(); }
  bool isBlocking(StreamId stream) const { return streams_[stream].blocking; }

  /// Starts a piece of work, to which the following accesses belong.
  void enqueue(StreamId stream);
  /// Gives an earlier access that surely conflicts with this one and may still be running.
  std::optional<Access> access(Access access);
  /// Gives a kernel's write to the buffer that the host has not waited for.
  std::optional<Access> pendingOnHost(BufferId buffer) const;
  /// Gives a write to the buffer that nothing ties to the host or to `stream`.
  std::optional<Access> unjoined(BufferId buffer, StreamId stream) const;

  void synchronize(StreamId stream);
  void synchronizeAll();
  void record(int64_t event, StreamId stream);
  void wait(StreamId stream, int64_t event);
  void synchronizeEvent(int64_t event);

 private:
  using Clock = std::map<StreamId, unsigned>;
  struct Stream {
    bool blocking = true;
    Clock clock;
  };
  static void join(Clock &clock, const Clock &other);
  static bool follows(const Clock &clock, const Access &access);

  std::vector<Stream> streams_{1};
  StreamId perThread_ = 0;
  Clock host_;
  std::map<int64_t, Clock> events_;
  std::map<BufferId, std::vector<Access>> accesses_;
};

}  // namespace cutriage::host
