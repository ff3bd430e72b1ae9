#include "emulator/device/replay.h"

#include <cstring>

#include "debugger/tracing.h"
#include "emulator/device/block.h"
#include "emulator/device/passes.h"

namespace cutriage::emulated {

using debugger::kCellBytes;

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
      : journal(journal),
        launch(launch),
        launched(journal.launches[launch]),
        setup(journal.setups[launch]) {}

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
    std::ranges::copy(setup.board, memory.begin());
    for (const auto [slot, number] : launched.before) {
      const debugger::Contents &contents = journal.contents[number];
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
  NodeId *scratchAt(unsigned thread, uint64_t address) {
    if (const uint64_t cell = (address - kSharedStart) / kCellBytes; cell < shared.size())
      return &shared[cell];
    const uint64_t cell = (address - kLocalStart) / kCellBytes,
                   cells = kernel->localBytes / kCellBytes;
    return cell < cells ? &local[thread * cells + cell] : nullptr;
  }

  void noteWriter(const Thread &thread, uint64_t address, uint64_t cells, bool isUpdate) {
    uint32_t first = 0;
    Written *written = writtenAt(address, first);
    if (written == nullptr || first + cells > written->blocks.size()) return;
    const auto [x, y, z] = thread.registers->index;
    const Triple size = thread.registers->gridSize;
    const uint64_t block = (uint64_t{z} * size[1] + y) * size[0] + x;
    writers.insert(writers.end(), block);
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

  const Journal &journal;
  const int launch;
  const debugger::Launched &launched;
  const Journal::Setup &setup;
  std::vector<char> memory;
  const Kernel *kernel = nullptr;
  std::map<uint64_t, Written> written;  ///< By slot.
  std::unique_ptr<Grid> grid;           ///< Null while it runs whole.
  std::unique_ptr<Block> block;
  std::set<uint64_t> writers, replayed;
  std::vector<NodeId> shared, local;
};

Replay::Replay(const Journal &journal) : Recorder(journal, kMostNodes), journal_(journal) {}
Replay::~Replay() = default;

void Replay::addTracing(llvm::Function &entry) {
  debugger::addTracing(entry, entry.getArg(1), *this, [&](llvm::IRBuilder<> &builder, auto words) {
    llvm::SmallVector<llvm::Value *> arguments = {
        builder.getInt64(reinterpret_cast<uint64_t>(this)), entry.getArg(0)};
    llvm::append_range(arguments, words);
    arguments.resize(4 + debugger::HookWords().size(), builder.getInt64(0));
    return callDevice(builder, &hear, builder.getInt32Ty(), arguments);
  });
}

NodeId Replay::hear(Replay *replay, Thread *thread, uint64_t hook, uint64_t site, uint64_t a,
                    uint64_t b, uint64_t c, uint64_t d, uint64_t e, uint64_t f, uint64_t g) {
  using debugger::Hook;
  const auto kind = static_cast<Hook>(hook);
  if (Stage &stage = *replay->running_; !stage.grid) {
    if (kind == Hook::Store)
      stage.noteWriter(*thread, a, b, replay->sites[site].op != debugger::Op::Store);
    if (kind == Hook::Copy) stage.noteWriter(*thread, a, c / kCellBytes, false);
    return 0;
  }
  const NodeId node = replay->record(kind, thread->number, site, {a, b, c, d, e, f, g});
  if (replay->exhausted) thread->block->stop();
  return node;
}

Replay::Location Replay::locate(unsigned thread, uint64_t address) {
  using enum Location::Space;
  Stage &stage = *running_;
  const uint64_t slot = slotOf(address);
  // The kernel's arguments lie below the threads' own variables.
  if (slot >= kSlots)
    return {address < kSharedWindow ? Private : Shared, stage.scratchAt(thread, address)};
  uint32_t cell = 0;
  Stage::Written *written = stage.writtenAt(address, cell);
  const auto before = stage.launched.before.find(slot);
  Location location{
      Global, nullptr, {before != stage.launched.before.end() ? before->second : 0, cell}};
  if (written != nullptr) {
    location.held = &written->stores[cell];
    location.after = {stage.launched.after.at(slot), cell};
  }
  return location;
}

Replay::Stage *Replay::stageOf(int launch) {
  if (const auto known = stages_.find(launch); known != stages_.end()) return known->second.get();
  auto stage = std::make_unique<Stage>(journal_, launch);
  stage->restore();
  Board &board = stage->board();
  std::unique_ptr<Program> &program = programs_[board.code];
  if (!program) llvm::consumeError(Program::load(board.code).moveInto(program));
  LaunchOptions options = stage->setup.options;
  options.cores = 1;
  options.budget.part *= 3;  // Untidied code takes more steps for the same blocks.
  if (program && stages_.size() < kMostStages) {
    auto kernel = program->compile(
        board.name, {.yields = options.schedule == Schedule::Lockstep, .replay = this});
    stage->kernel = kernel ? &*kernel : nullptr;
    llvm::consumeError(kernel.takeError());
  }
  const uint64_t threads = board.block[0] * board.block[1] * board.block[2];
  // A block that waits for others cannot run again alone.
  exhausted |= stage->kernel == nullptr || Grid{*stage->kernel, board}.gangSize() > 1 ||
               sites.size() > UINT16_MAX ||
               threads * stage->kernel->localBytes / kCellBytes > kMostLocalCells;
  if (exhausted) return nullptr;

  for (const auto [slot, contents] : stage->launched.after) {
    const size_t cells = journal_.contents[contents].bytes.size() / kCellBytes;
    stage->written[slot] = {.blocks = std::vector<uint32_t>(cells),
                            .stores = std::vector<NodeId>(cells)};
  }
  running_ = stage.get();
  emulated::launch(*stage->kernel, board, options);
  stage->restore();
  stage->grid.reset(new Grid{*stage->kernel, board, options.schedule});
  stage->block = std::make_unique<Block>(*stage->grid);
  stage->shared.resize(stage->block->shared.size() / kCellBytes);
  stage->local.resize(threads * stage->kernel->localBytes / kCellBytes);
  return (stages_[launch] = std::move(stage)).get();
}

void Replay::replayBlock(Stage &stage, uint64_t block) {
  if (exhausted || !stage.replayed.insert(block).second) return;
  running_ = &stage;
  std::ranges::fill(stage.shared, 0);
  std::ranges::fill(stage.local, 0);
  beginBlock(stage.launch, stage.grid->threadCount());
  stage.grid->chosen.push_back(block);
  stage.block->begin(stage.grid->chosen.size(), stage.setup.options.budget.block);
  while (stage.block->advance()) {
  }
  exhausted |= stage.block->hasStopped();
  endBlock();
}

std::optional<NodeId> Replay::storeInto(const debugger::Contents &contents, uint32_t cell,
                                        bool replays) {
  Stage *stage = replays || stages_.contains(contents.launch) ? stageOf(contents.launch) : nullptr;
  if (stage == nullptr) return 0;
  const Stage::Written &written = stage->written.at(contents.slot);
  if (cell >= written.blocks.size()) return 0;
  const uint32_t block = written.blocks[cell];
  if (block == 0) return std::nullopt;
  if (replays && block != kSeveralBlocks) replayBlock(*stage, block - 1);
  if (replays && block == kSeveralBlocks)
    for (const auto &updater : llvm::make_range(written.updaters.equal_range(cell)))
      replayBlock(*stage, updater.second);
  return written.stores[cell];
}

void Replay::replayLaunchOf(uint32_t contents) {
  if (Stage *stage = stageOf(journal_.contents[contents].launch))
    for (const uint64_t block : stage->writers) replayBlock(*stage, block);
}

}  // namespace cutriage::emulated
