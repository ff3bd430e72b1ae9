#include "lint/debugging/replay.h"

#include <unordered_map>

#include "analyzer/device/lowering.h"
#include "debugger/tracing.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/Cloning.h"

namespace cutriage {
namespace {

using debugger::kCellBytes;
using debugger::NodeId;

constexpr size_t kMostTapeNodes = 4'000'000, kMostLaunchesKept = 16;
constexpr uint64_t kMostReplayedSteps = 100'000'000, kMostObjectBytes = uint64_t{64} << 20;
/// Half of the NaN by which python/cutriage/_emulator/device.py knows what was not computed.
constexpr uint16_t kUnknownCell = 0x7FFD;

std::string bytesOf(const device::Object &object) {
  std::string bytes(object.size / kCellBytes * kCellBytes, '\0');
  for (uint64_t at = 0; at < bytes.size(); at += kCellBytes) {
    const device::Value value =
        object.untouched() ? object.contents.read(at, kCellBytes) : object.read(at, kCellBytes);
    const auto cell =
        value.taint == device::kExact ? static_cast<uint16_t>(value.bits) : kUnknownCell;
    std::memcpy(&bytes[at], &cell, kCellBytes);
  }
  return bytes;
}

llvm::Value *callListener(llvm::IRBuilder<> &builder, llvm::ArrayRef<llvm::Value *> words) {
  auto *type = llvm::FunctionType::get(builder.getInt32Ty(), /*isVarArg=*/true);
  llvm::Module &module = *builder.GetInsertBlock()->getModule();
  return builder.CreateCall(module.getOrInsertFunction(device::kTellFunction, type), words);
}

}  // namespace

void LintJournal::keep(const device::RunLaunch &run) {
  const device::KernelCode &code = run.kernel.code;
  device::Targets reached = code.loads;
  addTargets(reached, code.stores);
  // A variable that this launch is the first to name comes into being on both sides.
  buffersOf(reached, code, run.launch, run.after);
  std::map<uint64_t, std::string> bytes;
  for (const device::ObjectId id : buffersOf(reached, code, run.launch, run.before))
    if (const device::Object &object = run.before.objects[id]; object.size <= kMostObjectBytes)
      bytes[id] = bytesOf(object);
  const auto held = [&] {
    std::vector<Held> all;
    all.reserve(bytes.size());
    for (const auto &[id, contents] : bytes) all.push_back({id, contents});
    return all;
  };

  isFull |= launches.size() == kMostLaunchesKept;
  open(held());
  if (isFull) return;
  for (auto &[id, contents] : bytes)
    if (llvm::is_contained(run.record.writes, id)) contents = bytesOf(run.after.objects[id]);
  close(held());
  setups.push_back({run.kernel.function, &run.launch, run.record.timeline, run.before, run.after});
}

/// One launch, on memory of its own.
struct LintReplay::Stage {
  Stage(int launch, const LintJournal::Setup &setup, const device::KernelCode &code)
      : launch(launch),
        setup(setup),
        memory(setup.before),
        machine(code, *setup.launch, 0, /*everyBlock=*/true, memory, log) {}

  const int launch;
  const LintJournal::Setup &setup;
  device::Memory memory;
  device::HazardLog log;
  device::Machine machine;
  std::vector<Index3> replayed;
  /// By the cell's address.
  std::unordered_map<uint64_t, NodeId> stores, scratch;
};

LintReplay::LintReplay(const LintJournal &journal, std::string fileName)
    : Recorder(journal, kMostTapeNodes),
      journal_(journal),
      fileName_(std::move(fileName)),
      stepsLeft_(kMostReplayedSteps) {}

LintReplay::~LintReplay() = default;

const device::KernelCode &LintReplay::tracedCodeOf(llvm::Function &kernel) {
  const auto [code, isNew] = traced_.try_emplace(&kernel);
  if (isNew) {
    llvm::ValueToValueMapTy copies;
    llvm::Function &copy = *llvm::CloneFunction(&kernel, copies);
    debugger::addTracing(copy, nullptr, *this, callListener);
    code->second = device::Lowering(copy, fileName_).run();
    exhausted |= sites.size() > UINT16_MAX;
  }
  return code->second;
}

LintReplay::Stage &LintReplay::stageOf(int launch) {
  std::unique_ptr<Stage> &stage = stages_[launch];
  const LintJournal::Setup &setup = journal_.setups[launch];
  if (!stage) stage = std::make_unique<Stage>(launch, setup, tracedCodeOf(*setup.kernel));
  return *stage;
}

LintReplay::Location LintReplay::locate(unsigned thread, uint64_t address) {
  using enum Location::Space;
  Stage &stage = *running_;
  const device::ObjectId id = device::objectOf(address);
  const auto offset = static_cast<uint64_t>(device::offsetOf(address));
  if (id >= stage.memory.objects.size() || offset >= stage.memory.objects[id].size) return {Shared};
  const device::Object &object = stage.memory.objects[id];
  if (object.space == MemorySpace::Local)
    return {Private, &stage.scratch[(address + thread * object.threadStride) / kCellBytes]};
  if (object.space == MemorySpace::Shared || object.space == MemorySpace::DynamicShared)
    return {Shared, &stage.scratch[address / kCellBytes]};

  const debugger::Launched &launched = journal_.launches[stage.launch];
  const auto before = launched.before.find(id), after = launched.after.find(id);
  if (before == launched.before.end()) return {object.buffer ? Global : Private};
  const auto cell = static_cast<uint32_t>(offset / kCellBytes);
  if (after == launched.after.end()) return {Global, nullptr, {before->second, cell}};
  return {
      Global, &stage.stores[address / kCellBytes], {before->second, cell}, {after->second, cell}};
}

void LintReplay::replayBlock(Stage &stage, Index3 block) {
  if (exhausted || llvm::is_contained(stage.replayed, block)) return;
  stage.replayed.push_back(block);
  stage.scratch.clear();
  running_ = &stage;
  const auto listen = [&](unsigned thread, std::span<const uint64_t> words) {
    debugger::HookWords own{};
    std::ranges::copy(words.subspan(2), own.begin());
    return record(static_cast<debugger::Hook>(words[0]), thread, words[1], own);
  };
  beginBlock(stage.launch, stage.setup.launch->block->count());
  const device::BlockRun run =
      stage.machine.runBlock({.block = block, .maxSteps = stepsLeft_, .listen = listen});
  endBlock();
  stepsLeft_ -= std::min(stepsLeft_, run.steps);
  exhausted |= run.end != device::BlockRun::End::Finished;
}

std::optional<NodeId> LintReplay::storeInto(const debugger::Contents &contents, uint32_t cell,
                                            bool replays) {
  const LintJournal::Setup &setup = journal_.setups[contents.launch];
  const device::Object &object = setup.after.objects[contents.slot];
  const int64_t offset = int64_t{cell} * kCellBytes;
  const device::Cell *written = object.findCell(offset >> object.cellShift);
  const auto &blocks = setup.timeline.blocks;
  if (written == nullptr || blocks.empty() || written->write.clock < blocks.front().first)
    return std::nullopt;
  if (!replays && !stages_.contains(contents.launch)) return 0;

  Stage &stage = stageOf(contents.launch);
  const ThreadEvent last = setup.timeline.eventOf(written->write);
  // Only the last of the blocks that add to a cell is known.
  if (replays && last.action == ThreadEvent::Action::Atomic)
    for (const auto &each : blocks) replayBlock(stage, each.second);
  if (replays) replayBlock(stage, last.block);
  return stage.stores[device::addressOf(contents.slot, offset) / kCellBytes];
}

void LintReplay::replayLaunchOf(uint32_t contents) {
  Stage &stage = stageOf(journal_.contents[contents].launch);
  const Dim3 grid = *stage.setup.launch->grid;
  for (const auto &each : stage.setup.timeline.blocks) replayBlock(stage, each.second);
  exhausted |= stage.replayed.size() < grid.count();
}

}  // namespace cutriage
