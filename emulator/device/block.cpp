// Whose turn it is within a block, and its barrier.
#include "emulator/device/block.h"

#include <algorithm>
#include <bit>
#include <cwchar>

#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/MathExtras.h"

namespace cutriage::emulated {
namespace {

using cuda::Fault;
using Kind = Site::Kind;

constexpr int64_t kStepsPerTurn = 2;
/// In turns of a warp. It is the uneven wait for global memory that lets the warps of a GPU drift
/// apart.
constexpr uint32_t kLeastLatency = 8, kLatencySpread = 16;
/// So many warps go in a turn, the oldest first.
constexpr size_t kSchedulers = 4;
/// The GPU hands out shared memory in these units, and faults only past them.
constexpr uint32_t kSharedUnit = 128;

Triple unflatten(uint64_t number, Triple size) {
  return {static_cast<uint32_t>(number % size[0]),
          static_cast<uint32_t>(number / size[0] % size[1]),
          static_cast<uint32_t>(number / size[0] / size[1])};
}

void fill(char *memory, size_t bytes, uint32_t word) {
  std::wmemset(reinterpret_cast<wchar_t *>(memory), static_cast<wchar_t>(word),
               bytes / sizeof word);
}

}  // namespace

Triple Grid::indexOfRun(uint32_t run) const {
  uint64_t number = chosen.empty() ? run - 1 : chosen[run - 1];
  if (schedule == Schedule::Reversed) number = blockCount() - 1 - number;
  const uint32_t count = blocksInCluster();
  const Triple size = count > 1 ? cluster() : Triple{1, 1, 1},
               within = unflatten(number % count, size);
  Triple index = unflatten(
      number / count, {board.grid[0] / size[0], board.grid[1] / size[1], board.grid[2] / size[2]});
  for (const size_t axis : {0, 1, 2}) index[axis] = index[axis] * size[axis] + within[axis];
  return index;
}

Block::Block(Grid &grid)
    : grid(grid),
      board(grid.board),
      threads(grid.threadCount()),
      warps(llvm::divideCeil(threads.size(), kWarpSize)),
      sharedBytes(grid.kernel.staticSharedBytes + board.sharedBytes),
      shared(llvm::alignTo(sharedBytes, kSharedUnit)),
      cellShift(grid.kernel.hasNarrowAccesses ? 0 : 2),
      sharedCells(shared.size() >> cellShift),
      reported(grid.kernel.sites.size()),
      local_(size_t{grid.kernel.localBytes} * (grid.kernel.waits ? threads.size() : 1)),
      random_(grid.threadCount()) {
  registers.variables = board.variables;
  std::ranges::copy(board.block, registers.size.begin());
  std::ranges::copy(board.grid, registers.gridSize.begin());
  registers.clusterSize = grid.cluster();
  for (uint32_t number = 0; number < threads.size(); ++number)
    threads[number] = {
        .registers = &registers,
        .index = unflatten(number, registers.size),
        .lane = number % kWarpSize,
        .block = this,
        .number = number,
        .local = local_.data() + (grid.kernel.waits ? number * grid.kernel.localBytes : 0)};
}

void Block::begin(uint32_t turn, int64_t fuel) {
  run = turn;
  registers.index = grid.indexOfRun(run);
  rank = 0;
  for (const size_t axis : {2, 1, 0})
    rank = rank * registers.clusterSize[axis] + registers.index[axis] % registers.clusterSize[axis];
  granted_ = fuel;
  registers.fuel = fuel - static_cast<int64_t>(shared.size() / 256);
  stopped_ = false;
  if (grid.schedule == Schedule::Lockstep) random_.seed(run);
  finishedThreads = 0;
  // Copies that the last block never waited for must not look pending in this one.
  copies.clear([&](const PendingCopy &copy) { arrive(0, copy); });
  mbarriers.beginBlock();
  startClock = ++clock;
  barrierClock = gangClock = ++clock;
  if (grid.kernel.ordersItself) {
    order = {};
    order.beginBlock(clock);
  }
  fill(shared.data(), shared.size(), board.fill);
  if (!grid.kernel.waits) return;
  for (Thread &thread : threads) thread.frame = nullptr, thread.waitsAt = nullptr;
  for (size_t warp = 0; warp < warps.size(); ++warp)
    warps[warp] = {.ready = llvm::maskTrailingOnes<uint32_t>(
                       std::min<size_t>(kWarpSize, threads.size() - warp * kWarpSize))};
}

void Block::stop() {
  if (!std::exchange(stopped_, true)) leftAtStop_ = std::max<int64_t>(registers.fuel, 0);
  registers.fuel = -1;
}

void Block::end(Ending ending) {
  if (!hasStopped() && !seen.ending) seen.ending = std::move(ending);
  stop();
}

std::string Block::describe(uint32_t thread, uint32_t ofRun) const {
  const Triple block = grid.indexOfRun(ofRun), index = threads[thread].index;
  return llvm::formatv("block ({0},{1},{2}), thread ({3},{4},{5})", block[0], block[1], block[2],
                       index[0], index[1], index[2]);
}

void *Block::allocateFrame(const Thread &thread, uint64_t bytes) {
  bytes = llvm::alignTo(bytes, 16);
  frames_.resize(bytes * threads.size());
  return frames_.data() + bytes * thread.number;
}

void Block::runThread(Thread &thread) {
  registers.fuel -= kStepsPerTurn;
  thread.waitsAt = nullptr;
  if (thread.frame) return grid.kernel.resume(thread.frame);
  if (const uint32_t bytes = grid.kernel.localBytes) {
    fill(thread.local, bytes, board.fill);
    registers.fuel -= bytes / 64;
  }
  thread.frame = grid.kernel.start(&thread, board.arguments);
}

void Block::runWithoutWaits() {
  const bool reversed = grid.schedule == Schedule::Reversed;
  for (; finishedThreads < threads.size(); ++finishedThreads) {
    runThread(threads[reversed ? threads.size() - 1 - finishedThreads : finishedThreads]);
    if (hasStopped()) return;
  }
}

bool Block::advanceWarp(uint32_t number) {
  Warp &warp = warps[number];
  Thread *lanes = &threads[number * kWarpSize];
  if (warp.ready == 0 && !(warp.atWarpOperation && completeWarpOperation(*this, number)))
    return false;
  do {
    uint32_t going = warp.ready;
    if (grid.schedule == Schedule::Lockstep) {
      int64_t lowest = INT64_MAX;
      for (uint32_t rest = warp.ready; rest != 0; rest &= rest - 1) {
        const Site *site = lanes[std::countr_zero(rest)].waitsAt;
        const int64_t id = site ? int64_t{site->id} : -1;
        if (id < lowest) lowest = id, going = 0;
        if (id == lowest) going |= rest & -rest;
      }
    }
    warp.ready &= ~going;
    while (going != 0 && !hasStopped()) {
      // Of the lanes of a GPU that store to one place at once, the lowest wins.
      const unsigned lane =
          grid.schedule == Schedule::InOrder ? std::countr_zero(going) : std::bit_width(going) - 1;
      going &= ~(1U << lane);
      const Site *before = lanes[lane].waitsAt;
      runThread(lanes[lane]);
      hasWorked |= !before || !before->isYield() || before != lanes[lane].waitsAt;
      if (const Site *site = lanes[lane].waitsAt)
        (site->isYield()                ? warp.ready
         : site->isBarrier()            ? warp.atBarrier
         : site->kind == Kind::Mbarrier ? warp.atMbarrier
                                        : warp.atWarpOperation) |= 1U << lane;
      if ((warp.atMbarrier >> lane & 1) != 0) actOnMbarrier(lanes[lane]);
      if (going == 0 && lanes[lane].waitsAt && lanes[lane].waitsAt->kind == Kind::YieldForMemory)
        warp.delay = kLeastLatency + random_() % kLatencySpread;
    }
  } while (grid.schedule != Schedule::Lockstep && !hasStopped() && warp.atWarpOperation &&
           completeWarpOperation(*this, number));
  if (warp.atBarrier != 0 && warp.atBarrier == warp.live()) countAtNamedBarrier(number);
  return true;
}

void Block::countAtNamedBarrier(uint32_t number) {
  const Thread &first = threads[number * kWarpSize + std::countr_zero(warps[number].atBarrier)];
  if (first.waitsAt->kind != Kind::NamedBarrier) return;
  const bool waits = first.operands[2] != 0;
  const uint32_t going =
      order.arrive(number, first.operands[0], first.operands[1], waits, ++clock) |
      (waits ? 0 : 1U << number);
  for (uint32_t warp = 0; warp < warps.size(); ++warp)
    if ((going >> warp & 1) != 0) warps[warp].ready = std::exchange(warps[warp].atBarrier, 0);
}

void Block::hang(uint32_t number) {
  const Warp &warp = warps[number];
  const Thread *lanes = &threads[number * kWarpSize];
  const Thread &waiting = lanes[std::countr_zero(warp.atWarpOperation)];
  const Thread &absent = *std::find_if(
      lanes, lanes + std::bit_width(warp.live()) - 1,
      [&](const Thread &other) { return other.waitsAt && other.waitsAt != waiting.waitsAt; });
  end({State::Hung,
       0,
       {Fault::EndlessWait,
        llvm::formatv("{0} waits with the mask {1:x} for lane {2}, which waits on line {3}",
                      describe(waiting.number, run), waiting.mask(), absent.lane,
                      absent.waitsAt->line),
        waiting.waitsAt->line, absent.waitsAt->line}});
}

void Block::releaseBarrier() {
  for (uint32_t warp = 0; warp < warps.size(); ++warp)
    if (warps[warp].atWarpOperation != 0) return hang(warp);
  const Thread *first = nullptr;
  uint64_t waiting = 0, agreeing = 0;
  for (const Thread &thread : threads) {
    if (!thread.waitsAt) continue;
    if (thread.waitsAt->kind == Kind::NamedBarrier)
      return end({State::Unsupported,
                  0,
                  {.message = "a named barrier that too few threads reach",
                   .line = thread.waitsAt->line}});
    if (!first) first = &thread;
    ++waiting;
    agreeing += thread.operands[0] != 0 ? 1 : 0;
    // The GPU lets any barrier stand for any other, and does not wait for a thread that has left.
    if (thread.waitsAt->line != first->waitsAt->line &&
        std::exchange(reported[thread.waitsAt->id], 1) == 0)
      seen.add({Fault::DivergentBarrier,
                llvm::formatv(
                    "{0} waits at the barrier on line {1}, while {2} waits at the one on line {3}",
                    describe(first->number, run), first->waitsAt->line,
                    describe(thread.number, run), thread.waitsAt->line),
                first->waitsAt->line, thread.waitsAt->line});
  }
  const uint64_t tally = first->waitsAt->tally ? first->waitsAt->tally(agreeing, waiting, 0) : 0;
  for (Thread &thread : threads) thread.results[0] = tally;
  for (Warp &warp : warps) warp.ready = std::exchange(warp.atBarrier, 0);
  barrierClock = ++clock;
  order.meet(clock);
}

bool Block::advance() {
  if (!grid.kernel.waits) return runWithoutWaits(), false;
  // In lockstep every access yields, and not only a poll.
  hasWorked = grid.schedule == Schedule::Lockstep;
  bool moved = false, live = false;
  size_t slots = grid.schedule == Schedule::Lockstep ? kSchedulers : warps.size();
  for (uint32_t turn = 0; turn < warps.size() && !hasStopped(); ++turn) {
    const uint32_t warp = grid.schedule == Schedule::Reversed ? warps.size() - 1 - turn : turn;
    if (warps[warp].delay != 0) {
      --warps[warp].delay;
      moved = true;
    } else if (slots != 0 && advanceWarp(warp)) {
      --slots;
      moved = true;
    }
    live |= warps[warp].live() != 0;
  }
  if (hasStopped()) return false;
  if (!live) finishedThreads = threads.size();
  isIdle = live && !moved && waitsForGang();
  if (live && !moved && !isIdle) mbarriers.hasWaiters() ? timeOut() : releaseBarrier();
  return live;
}

void halt(Thread *thread, const Site *site) {
  Block &block = *thread->block;
  if (site->kind == Kind::Unsupported)
    return block.end({State::Unsupported, 0, {.message = site->text, .line = site->line}});
  if (site->kind == Kind::Endless)
    return block.end(
        {State::Hung,
         0,
         {Fault::EndlessLoop,
          block.describe(thread->number, block.run) +
              " repeats an iteration that changes nothing on which the loop's end depends",
          site->line}});
  if (site->kind == Kind::NotGlobal)
    return block.end(
        {State::Faulted,
         kIllegalAddress,
         {Fault::GlobalLoadOfScratch,
          block.describe(thread->number, block.run) + " reads shared or local memory with __ldg",
          site->line}});
  const bool asserts = site->kind == Kind::Assert;
  block.end(
      {State::Faulted,
       asserts ? kAssertError : kLaunchFailure,
       {asserts ? Fault::FailedAssertion : Fault::Trap,
        block.describe(thread->number, block.run) + (asserts ? " fails an assertion" : " traps"),
        site->line}});
}

void *allocateFrame(Thread *thread, uint64_t bytes) {
  return thread->block->allocateFrame(*thread, bytes);
}

void noteLine(Thread *thread, uint32_t line) { thread->block->seen.lines.insert(line); }

}  // namespace cutriage::emulated
