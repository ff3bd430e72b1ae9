#include "debugger/slice.h"

#include <cmath>

#include "llvm/ADT/STLExtras.h"

namespace cutriage::debugger {
namespace {

class Slicer {
 public:
  explicit Slicer(Slice &slice) : slice_(slice), tape_(slice.tape) {}

  /// With a stack of its own, as a serial sum is as deep as it is long.
  Place add(NodeId root) {
    std::vector<std::pair<NodeId, bool>> stack = {{root, false}};
    while (!stack.empty() && !tape_.exhausted) {
      const auto [id, isReady] = stack.back();
      stack.pop_back();
      if (placeOf(id) != 0) continue;
      const std::array<NodeId, 3> operands = operandsOf(id);
      if (isReady) {
        append(id, operands);
        continue;
      }
      stack.emplace_back(id, true);
      for (const NodeId operand : llvm::reverse(operands))
        if (operand != 0) stack.emplace_back(operand, false);
    }
    return placeOf(root);
  }

  bool isStray = false;

 private:
  Place &placeOf(NodeId id) {
    if (id >= places_.size()) places_.resize(tape_.nodes.size());
    return places_[id];
  }

  bool readsEarlierLaunch(NodeId id) const {
    const Node &node = tape_.nodes[id];
    return node.isGlobal && node.operands[0] == 0 && tape_.siteOf(id).op == Op::Load;
  }

  std::array<NodeId, 3> operandsOf(NodeId id) {
    const Node node = tape_.nodes[id];
    if (!tape_.isMove(id)) return node.operands;
    if (readsEarlierLaunch(id) && sourceOf(node, slice_.oracle).source < 0)
      return {tape_.writerOf(node.cell(), true)};
    return {node.operands[0]};
  }

  void append(NodeId id, const std::array<NodeId, 3> &operands) {
    const Node &node = tape_.nodes[id];
    Item item{.node = id, .exact = node.value};
    std::array<double, 3> values{};
    for (size_t which = 0; which < operands.size(); ++which) {
      const Item &operand = slice_.items[item.operands[which] = placeOf(operands[which])];
      values[which] = operand.exact;
      item.terms += operand.terms;
    }
    if (readsEarlierLaunch(id)) item.read = sourceOf(node, slice_.oracle);
    if (item.read.source >= 0) {
      item.exact = slice_.oracle.sources[item.read.source].exact[item.read.element];
      item.terms = 1;
    } else if (operands[0] == 0) {
      isStray |= std::isnan(node.value) || (tape_.siteOf(id).op == Op::Load && !node.isGlobal);
      slice_.readsUnknown |=
          readsEarlierLaunch(id) &&
          !llvm::is_contained(slice_.oracle.uniformContents, node.cell().contents);
    } else if (tape_.isMove(id)) {
      // Bits that were only ever moved get their value where they are used.
      if (item.terms != 0 || tape_.nodes[operands[0]].hasValue) item.exact = values[0];
    } else if (const Site &site = tape_.siteOf(id); site.op != Op::Function || site.exact) {
      item.exact = evaluate(site, values);
    }
    placeOf(id) = slice_.items.size();
    slice_.items.push_back(item);
  }

  Slice &slice_;
  Tape &tape_;
  std::vector<Place> places_;
};

double derivative(const Site &site, const std::array<double, 3> &operands, size_t which) {
  if (site.op < Op::Add) return 1;
  if (site.op == Op::Choose) return which == 0;
  if (site.op == Op::Multiply || site.op == Op::MultiplyAdd)
    return which == 2 ? 1 : operands[1 - which];
  if (site.op == Op::Extreme) return (evaluate(site, operands) == operands[0]) == (which == 0);
  if (site.exact == nullptr) return 1;
  if (site.op == Op::Add) return evaluate(site, {double(which == 0), double(which == 1)});
  const double step = 1e-6 * std::max(std::abs(operands[which]), 1e-6);
  std::array<double, 3> above = operands, below = operands;
  above[which] += step;
  below[which] -= step;
  // The exponential of a masked score, say.
  if (std::isinf(step)) return 0;
  return (evaluate(site, above) - evaluate(site, below)) / (2 * step);
}

void differentiate(Slice &slice) {
  for (const Place place : std::views::reverse(slice.places())) {
    const Item &item = slice.items[place];
    if (item.slope == 0) continue;
    std::array<double, 3> values{};
    for (size_t which = 0; which < values.size(); ++which)
      values[which] = slice.items[item.operands[which]].exact;
    for (size_t which = 0; which < values.size(); ++which)
      if (item.operands[which] != 0)
        slice.items[item.operands[which]].slope +=
            item.slope * derivative(slice.siteOf(place), values, which);
  }
}

/// The order of atomics may differ, and a narrow store rounds.
bool isReplayed(double value, const Probe &probe) {
  if (!std::isfinite(probe.got)) return !std::isfinite(value);
  return std::abs(value - probe.got) <= 1e-2 * std::abs(probe.got) + 1e-30;
}

}  // namespace

Place Slice::originOf(Place place) const {
  while (isMove(place) && items[place].operands[0] != 0) place = items[place].operands[0];
  return place;
}

SourceElement sourceOf(const Node &load, const Oracle &oracle) {
  const uint64_t end = (uint64_t{load.cell().number} + 1) * kCellBytes;
  for (const auto &[which, source] : llvm::enumerate(oracle.sources))
    if (source.contents == load.cell().contents && end > source.offset &&
        end - source.offset <= source.exact.size() * source.elementBytes)
      return {static_cast<int>(which),
              static_cast<uint32_t>((end - source.offset - 1) / source.elementBytes)};
  return {};
}

double evaluate(const Site &site, const std::array<double, 3> &operands) {
  const auto [a, b, c] = operands;
  if (site.op == Op::MultiplyAdd) return a * b + c;
  if (site.exact == nullptr) return a;
  return cuda::numberFrom<double>(site.exact(cuda::bitsOf(a), cuda::bitsOf(b), cuda::bitsOf(c)));
}

std::optional<Slice> sliceOf(Tape &tape, const Oracle &oracle, const Probe &probe) {
  Slice slice{.tape = tape, .oracle = oracle, .probe = probe, .exact = probe.constant};
  Slicer slicer(slice);
  double value = probe.constant;
  for (const auto &[cell, weight] : probe.terms) {
    const NodeId store = tape.writerOf(cell, true);
    if (store == 0) continue;
    const Place root = slicer.add(store);
    if (tape.exhausted) return std::nullopt;
    const Node &origin = slice.nodeOf(slice.originOf(root));
    slice.roots.push_back(root);
    slice.items[root].slope += weight;
    slice.exact += weight * slice.items[root].exact;
    value += weight * (origin.hasValue ? origin.value : slice.items[root].exact);
  }
  if (slice.roots.empty() || slicer.isStray || !isReplayed(value, probe)) return std::nullopt;
  differentiate(slice);
  return slice;
}

}  // namespace cutriage::debugger
