// Looks for the values of the reference's steps among those from which a wrong element came.
#include <bit>
#include <cmath>
#include <map>
#include <set>

#include "debugger/mistake.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/FormatVariadic.h"

namespace cutriage::debugger {
namespace {

using Kind = Step::Kind;

/// So few values of a step may match by chance, where a site has many near them.
constexpr size_t kFewValues = 8;
constexpr double kNeighbourhood = 1000;
constexpr long kMostNeighbours = 30;

/// Only a kernel's constants are rounded, to float32.
double marginOf(double value, const Step &step) {
  return 2e-6 * std::abs(value) + 5e-7 * step.typical;
}

class StepFinder {
 public:
  explicit StepFinder(const Slice &slice)
      : slice_(slice), steps_(slice.oracle.steps), holders_(steps_.size()), done_(steps_.size()) {
    for (const Place place : slice.places()) {
      const Item &item = slice.items[place];
      if (item.read.source >= 0)
        holders_[slice.oracle.sources[item.read.source].step].push_back(place);
      if (slice.originOf(place) == place && item.terms != 0 && std::isfinite(item.exact))
        sorted_.emplace_back(item.exact, place);
    }
    std::ranges::sort(sorted_);
    for (size_t which = 0; which < steps_.size(); ++which)
      if (holders_[which].empty() && steps_[which].kind != Kind::Given) findHolders(which);
    isRight_.resize(slice.items.size());
    for (const std::vector<Place> &holders : holders_)
      for (const Place place : holders) isRight_[place] = true;
    for (const Place place : std::views::reverse(slice.places()))
      if (isRight_[place])
        for (const Place operand : slice.items[place].operands) isRight_[operand] = true;
    // A step whose result is there needs none of those before it, however they were done.
    for (size_t which = steps_.size(); which-- > 0;) {
      done_[which] = done_[which] || !holders_[which].empty();
      for (const unsigned operand : steps_[which].operands)
        done_[operand] = done_[operand] || done_[which];
    }
  }

  std::optional<Mistake> find() const {
    const size_t last = steps_.size() - 1;
    if (done_[last]) return blameExtraStep(last);
    for (size_t which = 0; which < steps_.size(); ++which) {
      const Step &step = steps_[which];
      if (done_[which] || valuesOf(which).empty() || step.kind == Kind::Given) continue;
      if (std::optional<Mistake> mistake = blameBroadcast(which)) return mistake;
      const bool isNeeded = slice_.probe.steps[which].matters && !step.optional &&
                            step.kind != Kind::Move &&
                            !(slice_.readsUnknown && groundsOf(which).empty());
      if (isNeeded || which == last) return blameStep(which);
    }
    return std::nullopt;
  }

 private:
  using Entry = std::pair<double, Place>;

  const std::vector<double> &valuesOf(size_t step) const { return slice_.probe.steps[step].values; }

  auto near(double value, double margin) const {
    return std::ranges::subrange(
        std::ranges::lower_bound(sorted_, Entry(value - margin, 0)),
        std::ranges::upper_bound(sorted_, Entry(value + margin, UINT32_MAX)));
  }

  bool isChance(Place place, double value, double margin) const {
    std::set<double> others;
    for (const auto &[other, at] : near(value, kNeighbourhood * margin))
      if (slice_.nodeOf(at).site == slice_.nodeOf(place).site && others.insert(other).second &&
          std::ssize(others) > kMostNeighbours)
        return true;
    return false;
  }

  void findHolders(size_t which) {
    std::vector<Place> holders;
    size_t found = 0, sought = 0;
    for (const double value : valuesOf(which)) {
      // Any kernel has zeros, and a masked score need never be computed.
      if (value == 0 || !std::isfinite(value)) continue;
      const double margin = marginOf(value, steps_[which]);
      const size_t before = holders.size();
      for (const auto &[same, place] : near(value, margin) | std::views::take(64))
        if (valuesOf(which).size() > kFewValues || !isChance(place, value, margin))
          holders.push_back(place);
      ++sought;
      found += holders.size() != before;
    }
    if (found != 0 && 10 * found >= 9 * sought) holders_[which] = std::move(holders);
  }

  /// The nearest steps before it whose values are there.
  std::set<unsigned> groundsOf(size_t which) const {
    std::set<unsigned> grounds, open = {static_cast<unsigned>(which)};
    for (size_t step = which + 1; step-- > 0;)
      if (open.contains(step)) {
        if (step != which && !holders_[step].empty())
          grounds.insert(step);
        else
          open.insert(steps_[step].operands.begin(), steps_[step].operands.end());
      }
    return grounds;
  }

  /// An input or a weight that the step takes, and the kernel does not.
  const Step *unreadOperandOf(size_t which) const {
    if (slice_.readsUnknown) return nullptr;
    for (unsigned operand : steps_[which].operands) {
      while (!done_[operand] && steps_[operand].kind == Kind::Move &&
             !steps_[operand].operands.empty())
        operand = steps_[operand].operands.front();
      if (!done_[operand] && steps_[operand].kind == Kind::Given && !steps_[operand].optional &&
          slice_.probe.steps[operand].matters)
        return &steps_[operand];
    }
    return nullptr;
  }

  /// The first operation that takes a value of the step and gives none; else the store.
  Place spoilerOf(size_t which) const {
    std::vector<bool> holds(slice_.items.size());
    for (const Place place : holders_[which]) holds[place] = true;
    for (const Place place : slice_.places()) {
      const Item &item = slice_.items[place];
      if (llvm::none_of(item.operands, [&](Place operand) { return holds[operand]; })) continue;
      if (slice_.siteOf(place).op <= Op::Convert ||
          item.exact == slice_.items[item.operands[0]].exact)
        holds[place] = holds[place] || holds[item.operands[0]];
      else if (!isRight_[place])
        return place;
    }
    return slice_.roots.front();
  }

  /// The site that adds up most values, of those that depend on most of the grounds.
  const Site *accumulatorOf(const std::set<unsigned> &grounds) const {
    std::vector<uint32_t> depends(slice_.items.size());
    for (const auto [bit, step] : llvm::enumerate(grounds))
      for (const Place place : holders_[step]) depends[place] |= 1U << bit % 32;
    std::map<uint16_t, std::pair<int, size_t>> sums;
    for (const Place place : slice_.places()) {
      for (const Place operand : slice_.items[place].operands) depends[place] |= depends[operand];
      const Op op = slice_.siteOf(place).op;
      if (isRight_[place] || depends[place] == 0 ||
          (op != Op::Add && op != Op::MultiplyAdd && op != Op::Extreme && op != Op::Choose))
        continue;
      auto &[reach, count] = sums[slice_.nodeOf(place).site];
      reach = std::max(reach, std::popcount(depends[place]));
      ++count;
    }
    std::erase_if(sums, [](const auto &site) { return site.second.second < 2; });
    const auto most =
        std::ranges::max_element(sums, {}, [](const auto &site) { return site.second; });
    return most == sums.end() ? nullptr : &slice_.tape.sites[most->first];
  }

  std::string describe(size_t which) const {
    const Step &step = steps_[which];
    if (step.kind == Kind::Move && step.operands.size() == 1) return describe(step.operands[0]);
    if (step.kind == Kind::Given) return step.name;
    return (step.part.empty() ? "the result" : step.part) + " of " + step.name;
  }

  bool isGiven(size_t which) const {
    const Step &step = steps_[which];
    return step.kind == Kind::Given || (step.kind == Kind::Move && isGiven(step.operands[0]));
  }

  bool addsItselfUp(Place place) const {
    const Item &item = slice_.items[place];
    return slice_.siteOf(place).op == Op::Add &&
           slice_.isMove(item.operands[0]) + slice_.isMove(item.operands[1]) != 0 &&
           item.exact != 0 && item.exact == 2 * slice_.items[item.operands[0]].exact;
  }

  bool scales(Place place) const {
    const Op op = slice_.siteOf(place).op;
    const std::array<Place, 3> &operands = slice_.items[place].operands;
    return (op == Op::Multiply || op == Op::Divide) &&
           (slice_.items[operands[0]].terms == 0 || slice_.items[operands[1]].terms == 0);
  }

  /// `ground` is there, and `place` is the first to go wrong with it.
  Mistake blameSpoiler(unsigned ground, Place place, size_t step) const {
    const Site &site = slice_.siteOf(place);
    Mistake mistake{Cause::WrongFormula, site.line, "", static_cast<int>(step)};
    mistake.message = "it has " + describe(ground) + " right";
    mistake.related = {{site.callLine, "that line is reached from here"},
                       {slice_.siteOf(holders_[ground].back()).line, "this value is right"}};
    if (addsItselfUp(place)) {
      mistake = {Cause::WrongScale,
                 site.callLine,
                 mistake.message + " in several threads, and then adds those up",
                 static_cast<int>(ground),
                 {{site.line, "they are added here"}, mistake.related.back()}};
    }
    return mistake;
  }

  Mistake blameExtraStep(size_t last) const {
    while (holders_[last].empty()) --last;
    const Place place = spoilerOf(last);
    Mistake mistake = blameSpoiler(last, place, last);
    if (addsItselfUp(place)) return mistake;
    if (scales(place)) mistake.cause = Cause::WrongScale;
    mistake.message += ", and then makes " + spell(slice_.items[place].exact) + " of it";
    return mistake;
  }

  /// Nothing that the step takes is read.
  Mistake blameUnread(const Step &unread, size_t which) const {
    const Tape &tape = slice_.tape;
    Mistake mistake{Cause::MissingOperation, slice_.siteOf(slice_.roots.front()).line,
                    unread.name + " never reaches it", static_cast<int>(which)};
    std::vector<bool> ran(tape.sites.size());
    for (const Node &node : tape.nodes) ran[node.site] = true;
    for (const auto &[number, site] : llvm::enumerate(tape.sites))
      if (site.op == Op::Load && !ran[number] && site.guardLine != 0) {
        mistake.cause = Cause::Unknown;
        mistake.line = site.guardLine;
        mistake.message += ", and no thread of its block gets past this condition";
        mistake.related = {{site.line, "this load is never reached"}};
        break;
      }
    // The kernel reads it, and only this element goes without.
    if (mistake.cause != Cause::Unknown && llvm::any_of(tape.nodes, [&](const Node &node) {
          const int source = node.isGlobal ? sourceOf(node, slice_.oracle).source : -1;
          return source >= 0 && &steps_[slice_.oracle.sources[source].step] == &unread;
        }))
      mistake.cause = Cause::Unknown;
    return mistake;
  }

  Mistake blameStep(size_t which) const {
    const Step &step = steps_[which];
    const std::set<unsigned> grounds = groundsOf(which);
    const std::string lacks =
        llvm::formatv("never has {0}, {1}", describe(which), spell(valuesOf(which).front()));
    const Step *unread = unreadOperandOf(which);
    if (grounds.empty() && unread != nullptr) return blameUnread(*unread, which);
    if (grounds.empty()) return {Cause::Unknown, 0, "it " + lacks, static_cast<int>(which)};
    // The value that is being worked on, and not a weight.
    const unsigned ground =
        std::ranges::max(grounds, {}, [&](unsigned one) { return std::pair(!isGiven(one), one); });
    const Place place = spoilerOf(ground);
    Mistake mistake = blameSpoiler(ground, place, which);
    if (addsItselfUp(place)) return mistake;
    mistake.message = isGiven(ground) ? "it " + lacks : mistake.message + ", but " + lacks;
    const Site *sum = step.kind == Kind::Reduction ? accumulatorOf(grounds) : nullptr;
    if (unread != nullptr) {
      mistake.cause = Cause::MissingOperation;
      mistake.message += ": " + unread->name + " never reaches it";
    } else if (sum != nullptr) {
      mistake.related.insert(mistake.related.begin(),
                             {mistake.line, "its terms are first used here"});
      mistake.line = sum->line;
    } else if (step.kind == Kind::Scaling && scales(place)) {
      mistake.cause = Cause::WrongScale;
      mistake.message += "; it computes " + spell(slice_.items[place].exact);
    } else if (slice_.isMove(place)) {
      mistake.cause = Cause::MissingOperation;
    }
    return mistake;
  }

  /// Another thread of the block has the value, and passes it on at a place that this one takes
  /// another value from.
  std::optional<Mistake> blameBroadcast(size_t which) const {
    if (steps_[which].kind != Kind::Reduction || valuesOf(which).size() != 1) return std::nullopt;
    const double value = valuesOf(which).front();
    if (value == 0) return std::nullopt;
    std::set<uint16_t> shuffles;
    for (const Place place : slice_.places())
      if (slice_.siteOf(place).op == Op::Shuffle) shuffles.insert(slice_.nodeOf(place).site);
    const Tape &tape = slice_.tape;
    const NodeId root = slice_.items[slice_.roots.front()].node;
    const Site *last = nullptr;
    for (const auto &[launch, begin, end] : tape.stretches)
      for (NodeId id = begin; begin <= root && root < end && id < end; ++id)
        if (const Node &node = tape.nodes[id];
            shuffles.contains(node.site) && node.hasValue &&
            std::abs(node.value - value) <= 10 * marginOf(value, steps_[which]))
          last = &tape.sites[node.site];
    if (last == nullptr) return std::nullopt;
    return Mistake{Cause::MissingBroadcast,
                   last->callLine,
                   llvm::formatv("other threads of its block have {0}, {1}, but a shuffle reaches "
                                 "only their own warp",
                                 describe(which), spell(value)),
                   static_cast<int>(which),
                   {{last->line, "the shuffle"}}};
  }

  const Slice &slice_;
  const std::vector<Step> &steps_;
  std::vector<Entry> sorted_;
  std::vector<std::vector<Place>> holders_;  ///< For each step, the items that have its values.
  std::vector<bool> done_;
  std::vector<bool> isRight_;  ///< For each item: it has a value of a step, or leads to one.
};

}  // namespace

std::optional<Mistake> findWrongStep(const Slice &slice) {
  // What came out of an operation that is not followed looks like a constant.
  return slice.tape.lossy ? std::nullopt : StepFinder(slice).find();
}

}  // namespace cutriage::debugger
