#include "debugger/recorder.h"

#include "cuda/gpus.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/MathExtras.h"

namespace cutriage::debugger {

Recorder::Recorder(const Journal &journal, size_t mostNodes)
    : journal_(journal), mostNodes_(mostNodes) {
  sites.push_back({.op = Op::Constant});
}

NodeId Recorder::writerOf(Cell cell, bool replays) {
  for (const Contents *contents = &journal_.contents.at(cell.contents); contents->launch >= 0;
       contents = &journal_.contents[contents->before])
    if (const std::optional<NodeId> found = storeInto(*contents, cell.number, replays))
      return *found;
  return 0;
}

void Recorder::beginBlock(unsigned launch, unsigned threads) {
  offers_.assign(llvm::alignTo(threads, kWarpSize), {});
  const auto next = static_cast<NodeId>(nodes.size());
  stretches.push_back({launch, next, next});
}

NodeId Recorder::addNode(Origin at, Node node) {
  node.site = at.site;
  node.thread = at.thread;
  nodes.push_back(node);
  exhausted |= nodes.size() > mostNodes_;
  return nodes.size() - 1;
}

/// The sites of an instruction that does both follow its own.
NodeId Recorder::addMove(Origin at, Op op, NodeId from, std::optional<Cell> cell) {
  while (sites[at.site].op != op) ++at.site;
  Node node{.isGlobal = cell.has_value(),
            .hasValue = nodes[from].hasValue,
            .operands = {from},
            .value = nodes[from].value};
  if (cell) node.operands = {from, cell->contents, cell->number};
  return addNode(at, node);
}

NodeId Recorder::load(Origin at, uint64_t address) {
  const Location location = locate(at.thread, address);
  const NodeId from = location.held != nullptr ? *location.held : 0;
  if (location.space == Location::Space::Private) return from;
  return location.space == Location::Space::Global ? addMove(at, Op::Load, from, location.before)
                                                   : addMove(at, Op::Load, from);
}

void Recorder::store(Origin at, uint64_t address, uint32_t cells, NodeId value) {
  const Location last = locate(at.thread, address + (cells - 1) * kCellBytes);
  if (last.held == nullptr) return;
  if (last.space == Location::Space::Global) value = addMove(at, Op::Store, value, last.after);
  if (last.space == Location::Space::Shared) value = addMove(at, Op::Store, value);
  for (uint32_t cell = 0; cell < cells; ++cell)
    if (NodeId *held = locate(at.thread, address + cell * kCellBytes).held) *held = value;
}

void Recorder::copy(Origin at, uint64_t to, uint64_t from, uint64_t bytes) {
  exhausted |= bytes > mostNodes_;
  for (uint64_t done = 0; done + kCellBytes <= bytes && !exhausted; done += kCellBytes)
    store(at, to + done, 1, from != 0 ? load(at, from + done) : 0);
}

NodeId Recorder::step(Origin at, std::array<NodeId, 3> operands,
                      const std::array<double, 3> &values, double result) {
  if (llvm::all_of(operands, [](NodeId id) { return id == 0 || id == kNoOperand; })) return 0;
  for (const auto [operand, value] : llvm::zip(operands, values)) {
    if (operand == kNoOperand) {
      operand = 0;
    } else if (operand == 0) {
      operand = addNode({at.thread}, {.hasValue = true, .value = value});
    } else {
      for (NodeId id = operand; id != 0 && !nodes[id].hasValue; id = nodes[id].operands[0])
        nodes[id].hasValue = true, nodes[id].value = value;
    }
  }
  return addNode(at, {.hasValue = true, .operands = operands, .value = result});
}

NodeId Recorder::record(Hook hook, unsigned thread, uint32_t site, const HookWords &words) {
  if (exhausted) return 0;
  const Origin at{thread, site};
  const auto small = [&](size_t place) { return static_cast<uint32_t>(words[place]); };
  const auto real = [&](size_t place) { return cuda::numberFrom<double>(words[place]); };
  const auto collective = [&] { return std::bit_cast<const cuda::Collective *>(words[0]); };
  switch (hook) {
    case Hook::Load:
      return load(at, words[0]);
    case Hook::Store:
      store(at, words[0], small(1), small(2));
      break;
    case Hook::Copy:
      copy(at, words[0], words[1], words[2]);
      break;
    case Hook::Shuffle:
      return addMove(at, Op::Shuffle, small(0));
    case Hook::Step:
      return step(at, {small(0), small(1), small(2)}, {real(3), real(4), real(5)}, real(6));
    case Hook::Offer:
      offer(at, small(0), {{small(1), small(2)}, small(3)});
      break;
    case Hook::Tile:
      return tile(at, *collective(), small(1), small(2));
    case Hook::Product:
      return product(at, *collective(), small(1));
    case Hook::Loss:
      lossy |= small(0) != 0;
      break;
  }
  return 0;
}

}  // namespace cutriage::debugger
