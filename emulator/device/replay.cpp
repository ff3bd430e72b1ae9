#include "emulator/device/replay.h"

#include <cstring>

#include "emulator/device/block.h"

namespace cutriage::emulated {

using debugger::kCellBytes;
using debugger::Node;
using debugger::Op;

namespace {

constexpr size_t kMostNodes = 12'000'000, kMostStages = 16;
constexpr uint64_t kMostLocalCells = 32'000'000;
/// In place of the block that wrote a cell.
constexpr uint32_t kSeveralBlocks = UINT32_MAX;

}  // namespace

/// One launch, on memory of its own. It first runs whole, to learn which block writes what.
struct Replay::Stage {
  struct Written {
    std::vector<uint32_t> blocks;                ///< For each cell, the number of the last, from 1.
    std::multimap<uint32_t, uint64_t> updaters;  ///< Of the cells with atomics.
    std::vector<NodeId> stores;
  };

  Stage(const Journal &journal, int launch)
      : journal(journal), launch(launch), launched(journal.launches[launch]) {}

  Board &board() { return *reinterpret_cast<Board *>(memory.data()); }

  void restore() {
    uint64_t end = kFirstBufferOffset;
    const auto reserve = [&](uint32_t contents) {
      return std::exchange(end,
                           llvm::alignTo(end + journal.contents[contents].bytes.size() + 1, 512));
    };
    std::map<uint64_t, uint64_t> offsets;
    for (const auto [slot, contents] : launched.before) offsets[slot] = reserve(contents);
    memory.resize(end);
    std::ranges::copy(launched.setup, memory.begin());
    for (const auto [slot, number] : launched.before) {
      const Contents &contents = journal.contents[number];
      board().buffers[slot] = {offsets[slot], contents.bytes.size(), true, contents.partial};
      std::ranges::copy(contents.bytes, memory.begin() + offsets[slot]);
    }
  }

  /// Null outside the buffers that the launch changes.
  Written *writtenAt(uint64_t address, uint32_t &cell) {
    const auto found = written.find(slotOf(address));
    const uint64_t number = (address - startOf(slotOf(address))) / kCellBytes;
    cell = std::min<uint64_t>(number, UINT32_MAX);
    return found != written.end() && number < found->second.stores.size() ? &found->second
                                                                          : nullptr;
  }

  /// In shared or local memory; null elsewhere.
  NodeId *scratchAt(const Thread &thread, uint64_t address) {
    if (const uint64_t cell = (address - kSharedStart) / kCellBytes; cell < shared.size())
      return &shared[cell];
    const uint64_t cell = (address - kLocalStart) / kCellBytes,
                   cells = kernel->localBytes / kCellBytes;
    return cell < cells ? &local[thread.number * cells + cell] : nullptr;
  }

  const Journal &journal;
  const int launch;
  const Launched &launched;
  std::vector<char> memory;
  const Kernel *kernel = nullptr;
  std::map<uint64_t, Written> written;  ///< By slot.
  std::unique_ptr<Grid> grid;           ///< Null while it runs whole.
  std::unique_ptr<Block> block;
  std::set<uint64_t> writers, replayed;
  std::vector<NodeId> shared, local;
};

namespace {

bool isLocal(uint64_t address) { return address >> 52 == kLocalStart >> 52; }

NodeId addNode(Replay &replay, Thread &thread, uint32_t site, Node node) {
  node.site = site;
  node.thread = thread.number;
  replay.nodes.push_back(node);
  if (replay.nodes.size() > kMostNodes) replay.exhausted = true, thread.block->stop();
  return replay.nodes.size() - 1;
}

/// The sites of an instruction that does both follow its own.
NodeId addMove(Replay &replay, Thread &thread, uint32_t site, Op op, NodeId from,
               std::optional<debugger::Cell> cell = std::nullopt) {
  while (replay.sites[site].op != op) ++site;
  Node node{.isGlobal = cell.has_value(),
            .hasValue = replay.nodes[from].hasValue,
            .operands = {from},
            .value = replay.nodes[from].value};
  if (cell) node.operands = {from, cell->contents, cell->number};
  return addNode(replay, thread, site, node);
}

void noteWriter(Replay::Stage &stage, const Thread &thread, uint64_t address, uint32_t cells,
                bool isUpdate) {
  uint32_t first = 0;
  Replay::Stage::Written *written = stage.writtenAt(address, first);
  if (written == nullptr || first + cells > written->blocks.size()) return;
  const auto [x, y, z] = thread.registers->index;
  const Triple size = thread.registers->gridSize;
  const uint64_t block = (uint64_t{z} * size[1] + y) * size[0] + x;
  stage.writers.insert(stage.writers.end(), block);
  for (uint32_t cell = first; cell < first + cells; ++cell) {
    uint32_t &last = written->blocks[cell];
    if (isUpdate && last != 0 && last != block + 1) {
      if (last != kSeveralBlocks) written->updaters.emplace(cell, last - 1);
      if (std::prev(written->updaters.upper_bound(cell))->second != block)
        written->updaters.emplace(cell, block);
      last = kSeveralBlocks;
    } else {
      last = block + 1;
    }
  }
}

}  // namespace

NodeId traceLoad(Replay *replay, Thread *thread, uint32_t site, uint64_t address) {
  if (!replay->isRecording()) return 0;
  Replay::Stage &stage = *replay->running;
  if (slotOf(address) >= kSlots) {
    const NodeId *held = stage.scratchAt(*thread, address);
    const NodeId from = held != nullptr ? *held : 0;
    return isLocal(address) ? from : addMove(*replay, *thread, site, Op::Load, from);
  }
  uint32_t cell = 0;
  const Replay::Stage::Written *written = stage.writtenAt(address, cell);
  const auto contents = stage.launched.before.find(slotOf(address));
  return addMove(*replay, *thread, site, Op::Load, written != nullptr ? written->stores[cell] : 0,
                 {{contents != stage.launched.before.end() ? contents->second : 0, cell}});
}

NodeId traceStore(Replay *replay, Thread *thread, uint32_t site, uint64_t address, uint32_t cells,
                  NodeId value) {
  Replay::Stage &stage = *replay->running;
  if (!stage.grid) noteWriter(stage, *thread, address, cells, replay->sites[site].op != Op::Store);
  if (!replay->isRecording()) return 0;
  const uint64_t last = address + (cells - 1) * kCellBytes;
  uint32_t cell = 0;
  NodeId *held = stage.scratchAt(*thread, address) ? stage.scratchAt(*thread, last) : nullptr;
  if (Replay::Stage::Written *written = stage.writtenAt(last, cell); written && cell + 1 >= cells) {
    held = &written->stores[cell];
    value = addMove(*replay, *thread, site, Op::Store, value,
                    {{stage.launched.after.at(slotOf(address)), cell}});
  } else if (held != nullptr && !isLocal(address)) {
    value = addMove(*replay, *thread, site, Op::Store, value);
  }
  if (held != nullptr) std::fill(held + 1 - cells, held + 1, value);
  return 0;
}

NodeId traceCopy(Replay *replay, Thread *thread, uint32_t site, uint64_t to, uint64_t from,
                 uint64_t bytes) {
  // Else it is from the kernel's arguments.
  const bool isFollowed = from >= kLocalStart;
  for (uint64_t at = 0; at + kCellBytes <= bytes && !thread->block->hasStopped(); at += kCellBytes)
    traceStore(replay, thread, site + 2, to + at, 1,
               isFollowed ? traceLoad(replay, thread, site, from + at) : 0);
  return 0;
}

NodeId traceShuffle(Replay *replay, Thread *thread, uint32_t site, NodeId value) {
  return replay->isRecording() ? addMove(*replay, *thread, site, Op::Shuffle, value) : 0;
}

NodeId traceStep(Replay *replay, Thread *thread, uint32_t site, NodeId a, NodeId b, NodeId c,
                 double x, double y, double z, double result) {
  Node node{.hasValue = true, .operands = {a, b, c}, .value = result};
  const auto isNode = [](NodeId id) { return id != 0 && id != kNoOperand; };
  if (!replay->isRecording() || llvm::none_of(node.operands, isNode)) return 0;
  const std::array values = {x, y, z};
  for (const auto [operand, value] : llvm::zip(node.operands, values)) {
    if (operand == kNoOperand) {
      operand = 0;
    } else if (operand == 0) {
      operand = addNode(*replay, *thread, 0, {.hasValue = true, .value = value});
    } else {
      for (NodeId id = operand; id != 0 && !replay->nodes[id].hasValue;
           id = replay->nodes[id].operands[0])
        replay->nodes[id].hasValue = true, replay->nodes[id].value = value;
    }
  }
  return addNode(*replay, *thread, site, node);
}

NodeId traceLoss(Replay *replay, Thread *, uint32_t, NodeId value) {
  replay->lossy |= value != 0;
  return 0;
}

Replay::Replay(const Journal &journal) : journal_(journal) {
  sites.push_back({.op = Op::Constant});
}
Replay::~Replay() = default;

bool Replay::isRecording() const { return running->grid && !exhausted; }

Replay::Stage *Replay::stageOf(int launch) {
  if (const auto known = stages_.find(launch); known != stages_.end()) return known->second.get();
  auto stage = std::make_unique<Stage>(journal_, launch);
  stage->restore();
  Board &board = stage->board();
  std::unique_ptr<Program> &program = programs_[board.code];
  if (!program) llvm::consumeError(Program::load(board.code).moveInto(program));
  LaunchOptions options = stage->launched.options;
  options.cores = 1;
  options.budget.part *= 3;  // Untidied code takes more steps for the same blocks.
  if (program && stages_.size() < kMostStages) {
    auto kernel = program->compile(
        board.name, {.yields = options.schedule == Schedule::Lockstep, .replay = this});
    stage->kernel = kernel ? &*kernel : nullptr;
    llvm::consumeError(kernel.takeError());
  }
  const uint64_t threads = board.block[0] * board.block[1] * board.block[2];
  exhausted |= stage->kernel == nullptr || sites.size() > UINT16_MAX ||
               threads * stage->kernel->localBytes / kCellBytes > kMostLocalCells;
  if (exhausted) return nullptr;

  for (const auto [slot, contents] : stage->launched.after) {
    const size_t cells = journal_.contents[contents].bytes.size() / kCellBytes;
    stage->written[slot] = {.blocks = std::vector<uint32_t>(cells),
                            .stores = std::vector<NodeId>(cells)};
  }
  running = stage.get();
  emulated::launch(*stage->kernel, board, options);
  stage->restore();
  stage->grid.reset(new Grid{*stage->kernel, board, options.schedule, GlobalShadow(board)});
  stage->block = std::make_unique<Block>(*stage->grid);
  stage->shared.resize(stage->block->shared.size() / kCellBytes);
  stage->local.resize(threads * stage->kernel->localBytes / kCellBytes);
  return (stages_[launch] = std::move(stage)).get();
}

void Replay::replayBlock(Stage &stage, uint64_t block) {
  if (exhausted || !stage.replayed.insert(block).second) return;
  running = &stage;
  std::ranges::fill(stage.shared, 0);
  std::ranges::fill(stage.local, 0);
  offers.assign(llvm::alignTo(stage.grid->threadCount(), kWarpSize), {});
  const auto begin = static_cast<NodeId>(nodes.size());
  stage.grid->chosen.push_back(block);
  stage.block->begin(stage.grid->chosen.size(), stage.launched.options.budget.block);
  while (stage.block->advance()) {
  }
  exhausted |= stage.block->hasStopped();
  stretches.push_back(
      {static_cast<uint32_t>(stage.launch), begin, static_cast<NodeId>(nodes.size())});
}

NodeId Replay::writerOf(debugger::Cell cell, bool replays) {
  for (const Contents *contents = &journal_.contents[cell.contents]; contents->launch >= 0;
       contents = &journal_.contents[contents->before]) {
    Stage *stage =
        replays || stages_.contains(contents->launch) ? stageOf(contents->launch) : nullptr;
    if (stage == nullptr) return 0;
    const Stage::Written &written = stage->written.at(contents->slot);
    if (cell.number >= written.blocks.size()) return 0;
    const uint32_t block = written.blocks[cell.number];
    if (block == 0) continue;
    if (replays && block != kSeveralBlocks) replayBlock(*stage, block - 1);
    if (replays && block == kSeveralBlocks)
      for (const auto &updater : llvm::make_range(written.updaters.equal_range(cell.number)))
        replayBlock(*stage, updater.second);
    return written.stores[cell.number];
  }
  return 0;
}

void Replay::replayLaunchOf(uint32_t contents) {
  if (Stage *stage = stageOf(journal_.contents[contents].launch))
    for (const uint64_t block : stage->writers) replayBlock(*stage, block);
}

}  // namespace cutriage::emulated
