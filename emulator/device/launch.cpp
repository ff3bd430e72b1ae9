#include "emulator/device/launch.h"

#include <algorithm>
#include <cstring>
#include <deque>
#include <random>

#include "emulator/device/block.h"
#include "llvm/ADT/SetVector.h"
#include "support/parallel.h"

namespace cutriage::emulated {
namespace {

/// Far more than a label shows, as one race is seen in many ways before it has its cause.
constexpr size_t kMostWitnesses = 256;
/// Blocks that take turns in lockstep.
constexpr size_t kResidentBlocks = 8;
constexpr uint64_t kMostChosenBlocks = 4096, kMostLocalBytes = uint64_t{256} << 20;
/// Of all blocks that take turns, as the checkers take up to twenty times as much.
constexpr uint64_t kMostGangSharedBytes = uint64_t{48} << 20;
/// Blocks are handed out in rounds of about this many steps, so that which ones run does not depend
/// on the number of cores.
constexpr int64_t kStepsPerRound = 4'000'000;
/// After so many turns of nothing but polling, what is awaited is taken to come from work that is
/// left out.
constexpr unsigned kMostPolls = 4096;

/// The first, the last, their neighbours, the corners and the middle, and then any.
std::vector<uint64_t> chooseBlocks(const Grid &grid) {
  const uint64_t count = grid.blockCount(), row = grid.board.grid[0],
                 layer = row * grid.board.grid[1];
  llvm::SetVector<uint64_t, std::vector<uint64_t>> chosen;
  const auto choose = [&, gang = grid.gangSize()](uint64_t number) {
    for (uint64_t member = 0; member < gang; ++member) chosen.insert(number / gang * gang + member);
  };
  for (const uint64_t number :
       {uint64_t{0}, count - 1, count / 2 + layer / 2 + row / 2 + 1, uint64_t{1}, row, layer,
        row - 1, layer - row, layer - 1, count - layer, count - 2, count - row})
    if (number < count) choose(number);
  std::mt19937_64 random(count);
  while (chosen.size() < std::min(count, kMostChosenBlocks)) choose(random() % count);
  return chosen.takeVector();
}

class Launcher {
 public:
  Launcher(const Kernel &kernel, Board &board, const LaunchOptions &options)
      : grid_{kernel, board, options.schedule}, options_(options) {}

  LaunchResult run() {
    result_.blocks = grid_.blockCount();
    const uint64_t gang = grid_.gangSize();
    const bool lockstep = options_.schedule == Schedule::Lockstep;
    const uint64_t resident = gang == 1 && lockstep ? kResidentBlocks : gang;
    result_.seen.ending = refusal(resident);
    if (result_.seen.ending) return result_;
    takesTurns_ = resident > 1;
    // Atomics on several cores would add up in another order each time.
    const size_t count = takesTurns_ ? resident : grid_.kernel.hasAtomics ? 1 : options_.cores;
    while (blocks_.size() < std::min<uint64_t>(count, result_.blocks)) blocks_.emplace_back(grid_);
    if (gang > 1) llvm::append_range(gang_, llvm::make_pointer_range(blocks_));
    for (Block *block : gang_) block->gang = gang_;

    // The first block shows what the others will cost. In lockstep it must meet its neighbours.
    const Budget &budget = options_.budget;
    runRound(takesTurns_ ? blocks_.size() : 1, budget.block / (takesTurns_ ? blocks_.size() : 1));
    const bool whole = static_cast<double>(cost()) * result_.blocks <= budget.whole &&
                       result_.blocks <= GlobalWrite::kMostRuns;
    if (!whole) chooseOthers();
    const uint64_t runs = whole ? result_.blocks : grid_.chosen.size();
    // The first block may be among the cheapest, as in a triangular matrix.
    const int64_t allowed = whole ? 2 * budget.whole : budget.part;
    while (
        !result_.seen.ending && finished_.size() < runs &&
        (result_.steps < allowed || (finished_.size() < 3 && result_.steps < budget.block / 2))) {
      const uint64_t wanted = llvm::alignTo(
          std::max<uint64_t>({resident, 2, static_cast<uint64_t>(kStepsPerRound / cost())}), gang);
      runRound(std::min(runs - finished_.size(), wanted),
               budget.block / (takesTurns_ ? blocks_.size() : 2));
    }
    if (!result_.seen.ending && result_.finishedBlocks < result_.blocks) forgetTheRest();
    nameRaces();
    return std::move(result_);
  }

 private:
  std::optional<Ending> refusal(uint64_t resident) const {
    const Kernel &kernel = grid_.kernel;
    const Board &board = grid_.board;
    const auto lacks = [](const char *what) {
      return Ending{State::Unsupported, 0, {.message = what}};
    };
    for (const auto [blocks, side] : llvm::zip(board.grid, grid_.cluster()))
      if (side == 0 || blocks % side != 0) return lacks("a grid that its clusters do not divide");
    if (kernel.hasGridBarrier && grid_.blocksInCluster() > 1)
      return lacks("a grid-wide barrier among clusters");
    if (kernel.hasGridBarrier && !board.isCooperative)
      return lacks("a grid-wide barrier in a launch that is not cooperative");
    if (resident > kMostChosenBlocks ||
        resident * (kernel.staticSharedBytes + board.sharedBytes) > kMostGangSharedBytes)
      return lacks("so many blocks that wait for each other");
    if (uint64_t{kernel.localBytes} * grid_.threadCount() * resident > kMostLocalBytes)
      return lacks("so much local memory");
    return std::nullopt;
  }

  /// Those of a gang that are left once one has stopped stop too, as they would wait for it.
  void coordinate(llvm::ArrayRef<size_t> running, unsigned &polls) {
    const auto hasWorked = [&](size_t which) { return blocks_[which].hasWorked; };
    polls = llvm::any_of(running, hasWorked) ? 0 : polls + 1;
    if (polls > kMostPolls || llvm::any_of(gang_, std::mem_fn(&Block::hasStopped))) {
      for (const size_t which : running) blocks_[which].stop();
    } else if (!gang_.empty() &&
               llvm::all_of(running, [&](size_t which) { return blocks_[which].isIdle; })) {
      Block::wake(gang_);
    }
  }

  int64_t cost() const { return result_.steps / std::ssize(finished_) + 1; }

  void chooseOthers() {
    std::vector<uint64_t> others = chooseBlocks(grid_);
    std::erase_if(others, [&](uint64_t number) { return number < finished_.size(); });
    for (uint64_t number = 0; number < finished_.size(); ++number) grid_.chosen.push_back(number);
    llvm::append_range(grid_.chosen, others);
  }

  void runRound(uint64_t count, int64_t fuel) {
    const uint64_t first = finished_.size(), end = first + count;
    finished_.resize(end);
    std::vector<int64_t> steps(blocks_.size());
    const auto retire = [&](size_t which) {
      const Block &block = blocks_[which];
      finished_[block.run - 1] = block.finishedThreads;
      steps[which] += block.spent();
    };
    if (takesTurns_) {
      for (uint64_t next = first; next < end && !hasEnded();) {
        std::vector<size_t> resident;
        for (; resident.size() < blocks_.size() && next < end; resident.push_back(resident.size()))
          blocks_[resident.size()].begin(++next, fuel);
        for (unsigned polls = 0; !resident.empty();) {
          std::erase_if(resident, [&](size_t which) {
            return !blocks_[which].advance() && (retire(which), true);
          });
          if (!resident.empty()) coordinate(resident, polls);
        }
      }
    } else {
      const size_t cores = std::min<uint64_t>(blocks_.size(), count);
      parallelFor(cores, cores, [&](size_t which) {
        Block &block = blocks_[which];
        for (uint64_t next = first + count * which / cores;
             next < first + count * (which + 1) / cores && !block.seen.ending; retire(which)) {
          block.begin(++next, fuel);
          for (unsigned polls = 0; block.advance();) coordinate(which, polls);
          // An endless loop in every block must not cost the whole allowance in each.
          if (block.spent() >= fuel) next = end;
        }
      });
    }
    for (size_t which = 0; which < blocks_.size(); ++which) {
      result_.steps += steps[which];
      result_.seen.merge(std::exchange(blocks_[which].seen, {}));
    }
    result_.finishedBlocks +=
        std::count(finished_.begin() + first, finished_.end(), grid_.threadCount());
  }

  void nameRaces() {
    std::vector<cuda::Race> races;
    for (const Witness &witness : result_.seen.witnesses)
      if (witness.race) races.push_back(*witness.race);
    for (Witness &witness : result_.seen.witnesses)
      if (const auto race = std::exchange(witness.race, std::nullopt))
        witness.fault = cuda::faultOfRace(cuda::kindOf(*race, races), witness.space);
  }

  bool hasEnded() const {
    return llvm::any_of(blocks_, [](const Block &block) { return block.seen.ending.has_value(); });
  }

  void forgetTheRest() {
    Board &board = grid_.board;
    for (const uint32_t offset : grid_.kernel.writtenArguments) {
      uint64_t address = 0;
      std::memcpy(&address, board.arguments + offset, sizeof address);
      if (slotOf(address) < kSlots && board.buffers[slotOf(address)].live)
        grid_.shadow.obtain(slotOf(address));
    }
    const bool reversed = options_.schedule == Schedule::Reversed;
    grid_.shadow.forgetUnless([&](GlobalWrite write) {
      const uint32_t turn = reversed ? grid_.threadCount() - 1 - write.thread : write.thread;
      return !write.atomic && turn < finished_[write.run - 1];
    });
  }

  Grid grid_;
  const LaunchOptions &options_;
  std::deque<Block> blocks_;
  std::vector<Block *> gang_;  ///< All of them, if they wait for each other.
  bool takesTurns_ = false;
  std::vector<uint16_t> finished_;  ///< The threads of each turn's block that ran to their end.
  LaunchResult result_;
};

}  // namespace

void Observations::add(Witness witness) {
  const auto isSame = [&](const Witness &known) {
    return known.fault == witness.fault && known.line == witness.line && known.race == witness.race;
  };
  if (witnesses.size() < kMostWitnesses && llvm::none_of(witnesses, isSame))
    witnesses.push_back(std::move(witness));
}

void Observations::merge(Observations other) {
  if (ending) return;
  for (Witness &witness : other.witnesses) add(std::move(witness));
  ending = std::move(other.ending);
  raced |= other.raced;
  lines.merge(other.lines);
}

LaunchResult launch(const Kernel &kernel, Board &board, const LaunchOptions &options) {
  return Launcher(kernel, board, options).run();
}

}  // namespace cutriage::emulated
