#include "analyzer/device/launch_runner.h"

#include "llvm/ADT/STLExtras.h"

namespace cutriage::device {
namespace {

constexpr int64_t kWorkPerQuestion = 150'000;
constexpr unsigned kMaxReplays = 2;

Index3 blockAt(uint64_t linear, Dim3 grid) {
  return {static_cast<uint32_t>(linear % grid.x), static_cast<uint32_t>(linear / grid.x % grid.y),
          static_cast<uint32_t>(linear / grid.x / grid.y)};
}

/// The most telling first: one inside, where all the code runs, the last, the first, its
/// neighbours, with which it may race, and the other corners.
std::vector<Index3> chooseBlocks(Dim3 grid) {
  const Index3 last{grid.x - 1, grid.y - 1, grid.z - 1};
  std::vector<Index3> blocks;
  for (const Index3 block : {Index3{grid.x * 3 / 7, grid.y * 5 / 7, grid.z * 4 / 7},
                             last,
                             {0, 0, 0},
                             {1, 0, 0},
                             {0, 1, 0},
                             {0, 0, 1},
                             {last.x, 0, 0},
                             {0, last.y, 0},
                             {0, 0, last.z},
                             {last.x, last.y, 0},
                             blockAt(grid.count() / 2, grid),
                             blockAt(grid.count() / 11 * 9, grid),
                             blockAt(grid.count() / 13 * 2, grid)}) {
    const bool inside = block.x < grid.x && block.y < grid.y && block.z < grid.z;
    if (inside && !llvm::is_contained(blocks, block)) blocks.push_back(block);
  }
  return blocks;
}

Pace paceWithin(const BlockRun &probe, int64_t steps) {
  if (std::cmp_less_equal(probe.exactSteps, steps)) return Pace::Exact;
  return std::cmp_less_equal(probe.leanSteps, steps) ? Pace::Lean : Pace::Sketch;
}

class LaunchRunner {
 public:
  const KernelCode &code;
  const Launch &launch;
  const uint64_t steps;
  Budget &budget;
  Memory &memory;
  HazardLog &log;
  LaunchRecord &record;

  void run() {
    const BlockRun probe = runProbe();
    const bool fits = llvm::SaturatingMultiply(probe.exactSteps, launch.grid->count()) <= steps;
    if (probe.end == BlockRun::End::Finished && fits && runEveryBlock()) return;
    runChosenBlocks(probe);
    noteSkipped();
  }

 private:
  /// Work that was not run may have come to anything in the kernel.
  void noteSkipped() {
    if (record.leftOut.empty()) record.leftOut = code.hidden;
  }

  BlockRun runBlock(Machine &machine, BlockPlan plan) {
    if (plan.maxSteps == 0) plan.maxSteps = std::max(steps, budget.blockSteps);
    BlockRun run = machine.runBlock(plan);
    budget.steps -= static_cast<int64_t>(run.steps);
    if (run.end == BlockRun::End::Unsupported) record.gap = run.reason;
    if (!run.leftOut.empty()) record.leftOut = run.leftOut;
    return run;
  }

  /// A sketch of the first block, on a copy of memory, tells what the other paces would cost.
  BlockRun runProbe() {
    Memory copy = memory;
    Machine machine(code, launch, record.step, false, copy, log);
    BlockRun probe = runBlock(machine, {.pace = Pace::Sketch, .followFlow = true});
    if (probe.end == BlockRun::End::OutOfSteps) {
      record.gap = "a block of '" + launch.name + "' takes too many steps";
    }
    return probe;
  }

  /// Fails, and leaves memory as it was, if the other blocks prove dearer than the first.
  bool runEveryBlock() {
    Memory copy = memory;
    {
      Machine machine(code, launch, record.step, true, copy, log);
      uint64_t left = 2 * steps;
      const uint64_t count = launch.grid->count();
      for (uint64_t i = 0; i < count; ++i) {
        const BlockRun run = runBlock(machine, {.block = blockAt(i, *launch.grid),
                                                .maxSteps = left,
                                                .followFlow = i == 0 || i == count - 1});
        if (run.end != BlockRun::End::Finished || run.steps >= left) return false;
        left -= run.steps;
        if (run.guessed) noteSkipped();
      }
      record.timeline = machine.timeline();
    }
    memory = std::move(copy);
    return true;
  }

  void runChosenBlocks(const BlockRun &probe) {
    if (probe.end == BlockRun::End::Finished) replaySuspects(probe);
    const uint32_t start = ++memory.clock;
    Machine machine(code, launch, record.step, false, memory, log);
    if (probe.end == BlockRun::End::Finished) {
      auto left = static_cast<int64_t>(steps);
      for (const auto [i, block] : llvm::enumerate(chooseBlocks(*launch.grid))) {
        if (i >= 2 && std::cmp_less(left, 2 * probe.steps)) break;
        // One close look at a block is worth much of the budget, since it gives exact values.
        Pace pace = paceWithin(probe, left / 8);
        if (i == 0 && (pace != Pace::Lean || code.waits)) pace = paceWithin(probe, left);
        const BlockRun run = runBlock(machine, {.block = block, .pace = pace, .followFlow = i < 2});
        left -= static_cast<int64_t>(run.steps);
      }
    }
    record.timeline = machine.timeline();
    // What the blocks that were not run write, and add to, is not known.
    for (const ObjectId id : record.writes) {
      memory.objects[id].contents = Contents();
      memory.objects[id].validFrom = std::max(memory.objects[id].validFrom, start);
    }
  }

  /// Each runs on a copy of memory, since the same block twice would race with itself.
  void replaySuspects(const BlockRun &probe) {
    for (BlockPlan plan : suspects()) {
      Memory copy = memory;
      Machine machine(code, launch, record.step, false, copy, log);
      plan.pace = std::max(paceWithin(probe, static_cast<int64_t>(steps)), Pace::Lean);
      runBlock(machine, plan);
    }
  }

  /// Threads, of any block, that the model cannot keep within their arrays.
  std::vector<BlockPlan> suspects() {
    std::vector<BlockPlan> plans;
    const auto isOverrun = [](const Hazard &hazard) {
      return hazard.kind == Hazard::Kind::OutOfBounds;
    };
    if (!record.model || llvm::any_of(log.hazards(), isOverrun)) return plans;
    const AccessModel &model = *record.model;
    const auto isModelled = [&](TermId id) { return model.terms[id].kind != Term::Kind::Anything; };
    for (const AccessModel::Access &access : model.accesses) {
      if (!llvm::all_of(model.terms.slice({access.offset}), isModelled)) continue;
      const int64_t end = static_cast<int64_t>(access.objectBytes) - access.size;
      for (const Interval outside : {Interval{.low = end + 1}, Interval{.high = -1}}) {
        if (plans.size() == kMaxReplays) return plans;
        Answer answer = budget.ask(model.terms, {access.guards, access.offset, outside});
        if (answer.verdict != Answer::Verdict::Possible) continue;
        const auto at = [&](TermId id) { return static_cast<uint32_t>(answer.point[id]); };
        const auto &[x, y, z] = model.thread;
        plans.push_back({.block = {at(model.block[0]), at(model.block[1]), at(model.block[2])},
                         .focus = (at(z) * launch.block->y + at(y)) * launch.block->x + at(x)});
      }
    }
    return plans;
  }
};

}  // namespace

Answer Budget::ask(const Terms &terms, const Question &question) {
  const int64_t allowed = std::min(search, kWorkPerQuestion);
  int64_t left = allowed;
  Answer answer = searchIntervals(terms, question, left);
  search -= allowed - left;
  if (answer.verdict != Answer::Verdict::Undecided || solverCalls == 0) return answer;
  --solverCalls;
  return searchWithSolver(terms, question);
}

void runLaunch(const KernelCode &code, const Launch &launch, uint64_t steps, Budget &budget,
               Memory &memory, HazardLog &log, LaunchRecord &record) {
  LaunchRunner{code, launch, steps, budget, memory, log, record}.run();
}

}  // namespace cutriage::device
