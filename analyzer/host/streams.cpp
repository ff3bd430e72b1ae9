#include "analyzer/host/streams.h"

#include <algorithm>

namespace cutriage::host {

void Streams::join(Clock &clock, const Clock &other) {
  for (const auto &[stream, time] : other) clock[stream] = std::max(clock[stream], time);
}

bool Streams::follows(const Clock &clock, const Access &access) {
  const auto time = clock.find(access.stream);
  return time != clock.end() && time->second >= access.time;
}

StreamId Streams::create(bool blocking) {
  streams_.push_back({blocking});
  return streams_.size() - 1;
}

void Streams::enqueue(StreamId stream) {
  Clock &clock = streams_[stream].clock;
  join(clock, host_);
  for (StreamId other = 0; other < streams_.size(); ++other)
    if ((stream == 0 && isBlocking(other)) || (other == 0 && isBlocking(stream)))
      join(clock, streams_[other].clock);
  ++clock[stream];
}

std::optional<Access> Streams::access(Access access) {
  Clock &clock = streams_[access.stream].clock;
  access.time = clock[access.stream];
  std::vector<Access> &earlier = accesses_[access.buffer];
  auto conflicts = [&](const Access &old) {
    if (follows(clock, old) || !(old.writes || access.writes)) return false;
    if (!old.byKernel && !access.byKernel) return old.begin < access.end && access.begin < old.end;
    if (old.byKernel != access.byKernel) return old.byKernel ? access.wholeBuffer : old.wholeBuffer;
    // Kernels on several streams usually work on chunks of their own. One surely reads another's
    // output only if no launch that it does follow could have produced its input.
    auto feeds = [&](const Access &other) {
      return other.writes && other.work == old.work && follows(clock, other);
    };
    return old.writes && !access.writes && old.work != access.work && old.begin == access.begin &&
           std::ranges::none_of(earlier, feeds);
  };
  const auto found = std::ranges::find_if(earlier, conflicts);
  std::optional<Access> conflict = found == earlier.end() ? std::nullopt : std::optional(*found);
  // The latest access from a place stands for the others, which keeps loops cheap.
  std::erase_if(earlier, [&](const Access &old) {
    return old.stream == access.stream && old.pos == access.pos && old.writes == access.writes;
  });
  earlier.push_back(std::move(access));
  return conflict;
}

std::optional<Access> Streams::pendingOnHost(BufferId buffer) const {
  if (accesses_.contains(buffer))
    for (const Access &access : accesses_.at(buffer))
      if (access.writes && (access.byKernel || access.wholeBuffer) && !follows(host_, access))
        return access;
  return std::nullopt;
}

std::optional<Access> Streams::unjoined(BufferId buffer, StreamId stream) const {
  if (accesses_.contains(buffer))
    for (const Access &access : accesses_.at(buffer))
      if (access.writes && !follows(host_, access) && !follows(streams_[stream].clock, access))
        return access;
  return std::nullopt;
}

void Streams::synchronize(StreamId stream) {
  enqueue(stream);
  join(host_, streams_[stream].clock);
}

void Streams::synchronizeAll() {
  for (const Stream &stream : streams_) join(host_, stream.clock);
}

void Streams::record(int64_t event, StreamId stream) {
  enqueue(stream);
  events_[event] = streams_[stream].clock;
}

void Streams::wait(StreamId stream, int64_t event) { join(streams_[stream].clock, events_[event]); }

void Streams::synchronizeEvent(int64_t event) { join(host_, events_[event]); }

}  // namespace cutriage::host
