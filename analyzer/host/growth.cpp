#include "analyzer/host/growth.h"

#include <algorithm>

#include "analyzer/host/tensors.h"

namespace cutriage::host {

/// Just past the most that 32 bits can count.
constexpr double largeElements = 0x1.01p32;

/// The first dimension of the task's call that its size variant changes, and its tensor's index.
static std::optional<std::pair<size_t, int64_t>> freeSize(const Task &task) {
  for (const TaskCall &variant : task.variants) {
    if (variant.change != TaskCall::Change::Size) continue;
    for (size_t i = 0; i < std::min(task.call.arguments.size(), variant.arguments.size()); ++i) {
      const Sizes &own = task.call.arguments[i].shape.sizes;
      const auto changed = std::ranges::mismatch(own, variant.arguments[i].shape.sizes).in1;
      if (changed != own.end()) return std::pair(i, *changed);
    }
  }
  return std::nullopt;
}

static TaskCall grown(TaskCall call, int64_t from, int64_t to) {
  for (std::vector<TaskValue> *values : {&call.arguments, &call.results})
    for (TaskValue &value : *values) {
      std::ranges::replace(value.shape.sizes, from, to);
      value.shape = contiguousShape(value.shape.sizes, value.shape.dtype);
      value.storageBytes = value.shape.elements() * elementBytes(value.shape.dtype);
      value.dataFile.clear();
    }
  return call;
}

static double largestTensor(const TaskCall &call) {
  double largest = 0;
  for (const std::vector<TaskValue> *values : {&call.arguments, &call.results})
    for (const TaskValue &value : *values)
      largest = std::max(largest, static_cast<double>(value.shape.elements()));
  return largest;
}

std::optional<HostFault> overflowWhenLarger(Unit &unit, const std::vector<Entry> &overloads,
                                            const Task &task) {
  const auto free = freeSize(task);
  if (!free) return std::nullopt;
  const auto [argument, own] = *free;
  auto overflowAt = [&](int64_t size) -> std::optional<HostFault> {
    const Evaluation evaluation =
        callEntry(unit, overloads, grown(task.call, own, size), probeSteps);
    for (const HostFault &fault : evaluation.facts.faults)
      if (fault.kind == HostFault::Kind::Overflow) return fault;
    return std::nullopt;
  };
  int64_t safe = own, unsafe = own;
  while (largestTensor(grown(task.call, own, unsafe)) < largeElements) unsafe += unsafe / 4 + 1;
  std::optional<HostFault> fault = overflowAt(unsafe);
  while (fault && unsafe - safe > 1) {
    const int64_t middle = safe + (unsafe - safe) / 2;
    const std::optional<HostFault> sooner = overflowAt(middle);
    (sooner ? unsafe : safe) = middle;
    if (sooner) fault = sooner;
  }
  if (!fault) return std::nullopt;
  const TaskValue larger = grown(task.call, own, unsafe).arguments[argument];
  fault->detail = "once " + larger.name + " has shape " + describeSizes(larger.shape.sizes) + ", " +
                  fault->detail;
  fault->numbers.emplace_back("smallest_size", unsafe);
  fault->certain = false;
  return fault;
}

}  // namespace cutriage::host
