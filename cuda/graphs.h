// The capture of a stream's work into a graph, for lint's host evaluation and the CPU runner.
// The runner's shim compiles it too, so it is C++17 and has no source file.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <vector>

namespace cutriage::cuda {

/// Streams, events and graphs are numbers. Stream 0 is the legacy default stream.
class Graphs {
 public:
  /// It holds its arguments as they were at the capture, and is told the stream of the replay.
  using Work = std::function<void(uint64_t)>;

  /// Values of cudaError_t.
  enum Status : int {
    Done = 0,
    NoSuchGraph = 1,
    IllegalState = 401,
    NotPermitted = 900,
    Invalidated = 901,
    JoinsDefaultStream = 906,
  };

  bool captures(uint64_t stream) const { return streams_.count(stream) != 0; }
  bool capturesAny() const { return !streams_.empty(); }

  /// Grows with each graph.
  uint64_t made() const { return lastGraph_; }

  Status begin(uint64_t stream, bool isBlocking) {
    if (stream == 0) return NotPermitted;
    if (captures(stream)) return IllegalState;
    streams_[stream] = std::make_shared<Capture>(Capture{stream, isBlocking, false, {}});
    return Done;
  }

  /// `graph` is 0 unless the capture worked.
  Status end(uint64_t stream, uint64_t &graph) {
    graph = 0;
    if (!captures(stream) || streams_[stream]->origin != stream) return IllegalState;
    const std::shared_ptr<Capture> capture = streams_[stream];
    for (auto *members : {&streams_, &events_})
      for (auto member = members->begin(); member != members->end();)
        member = member->second == capture ? members->erase(member) : std::next(member);
    if (capture->isInvalid) return Invalidated;
    graphs_[graph = ++lastGraph_] = std::move(capture->work);
    return Done;
  }

  /// The stream must be captured.
  void add(uint64_t stream, Work work) { streams_.at(stream)->work.push_back(std::move(work)); }

  /// For work on a stream that is not captured. The default stream waits for all blocking ones.
  Status admit(uint64_t stream) {
    Status status = Done;
    for (auto &[member, capture] : streams_)
      if (stream == 0 && capture->isBlocking) {
        capture->isInvalid = true;
        status = JoinsDefaultStream;
      }
    return status;
  }

  Status synchronize(uint64_t stream) {
    if (!captures(stream)) return admit(stream);
    streams_[stream]->isInvalid = true;
    return NotPermitted;
  }

  Status synchronizeAll() {
    for (auto &[member, capture] : streams_) capture->isInvalid = true;
    return capturesAny() ? NotPermitted : Done;
  }

  void record(uint64_t event, uint64_t stream) {
    events_.erase(event);
    if (captures(stream)) events_[event] = streams_[stream];
  }

  /// A stream that waits for a captured event joins the capture.
  void wait(uint64_t stream, uint64_t event) {
    if (events_.count(event) != 0 && stream != 0) streams_.emplace(stream, events_[event]);
  }

  /// Makes an executable graph or a clone, or updates the one that `to` names already.
  Status copy(uint64_t from, uint64_t &to) {
    if (graphs_.count(from) == 0) return NoSuchGraph;
    if (to == 0) to = ++lastGraph_;
    graphs_[to] = graphs_[from];
    return Done;
  }

  Status destroy(uint64_t graph) { return graphs_.erase(graph) != 0 ? Done : NoSuchGraph; }

  /// The order of the capture is one that the graph allows.
  Status launch(uint64_t graph, uint64_t stream) {
    if (graphs_.count(graph) == 0) return NoSuchGraph;
    for (const Work &work : graphs_[graph]) work(stream);
    return Done;
  }

  /// Drops the captures that a call has left open.
  void abandon() {
    streams_.clear();
    events_.clear();
  }

 private:
  struct Capture {
    uint64_t origin;
    bool isBlocking, isInvalid;
    std::vector<Work> work;
  };

  std::map<uint64_t, std::shared_ptr<Capture>> streams_, events_;
  std::map<uint64_t, std::vector<Work>> graphs_;
  uint64_t lastGraph_ = 0x200000;
};

}  // namespace cutriage::cuda
