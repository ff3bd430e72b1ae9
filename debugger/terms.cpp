// Compares the elements from which a wrong element came with those that the reference takes.
#include <cmath>
#include <map>
#include <set>

#include "debugger/lost.h"
#include "debugger/mistake.h"
#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/FormatVariadic.h"

namespace cutriage::debugger {
namespace {

/// How a slice reads one source.
struct Reading {
  int source = 0;
  Place load = 0;     ///< The first that is foreign, or else the first.
  Place foreign = 0;  ///< It counts, though the element cannot depend on it in the reference.
  Place astray = 0;   ///< The same, though it may be a zero that pads a tile.
  size_t needed = 0;
  std::vector<uint32_t> missing;
  std::vector<double> slopes;

  bool isRight() const { return foreign == 0 && missing.empty(); }
  double wrongShare() const { return (missing.size() + (foreign != 0)) / (needed + 1.0); }
};

bool isForeign(const Slice &slice, Place place) {
  const Item &item = slice.items[place];
  const auto [source, element] = item.read;
  const double least = 1e-7 * std::abs(slice.probe.expected);
  return source >= 0 && std::isnan(slice.probe.slopes[source][element]) &&
         !(std::abs(item.slope * item.exact) <= least);
}

std::vector<Reading> readingsOf(const Slice &slice) {
  std::map<int, Reading> readings;
  std::map<int, std::vector<bool>> reached;
  for (const Place place : slice.places()) {
    const auto [source, element] = slice.items[place].read;
    if (source < 0) continue;
    Reading &reading = readings.try_emplace(source, Reading{source, place}).first->second;
    reading.slopes.resize(slice.oracle.sources[source].exact.size());
    reading.slopes[element] += slice.items[place].slope;
    reached[source].resize(reading.slopes.size());
    reached[source][element] = true;
    if (reading.astray == 0 && slice.items[place].slope != 0 &&
        std::isnan(slice.probe.slopes[source][element]))
      reading.astray = place;
    if (reading.foreign == 0 && isForeign(slice, place)) reading.load = reading.foreign = place;
  }
  std::vector<Reading> all;
  for (auto &[source, reading] : readings) {
    const auto isCopy = [&](const auto &other) {
      return other.first != source &&
             slice.oracle.sources[other.first].step == slice.oracle.sources[source].step;
    };
    if (!slice.tape.lossy && llvm::none_of(readings, isCopy))
      for (const auto [element, slope] : llvm::enumerate(slice.probe.slopes[source]))
        if (std::abs(slope) > 0 && (++reading.needed, !reached[source][element]))
          reading.missing.push_back(element);
    if (reading.foreign == 0 && reading.astray != 0 && !reading.missing.empty())
      reading.load = reading.foreign = reading.astray;
    all.push_back(std::move(reading));
  }
  return all;
}

class Comparer {
 public:
  explicit Comparer(const Slice &slice) : slice_(slice), readings_(readingsOf(slice)) {
    for (const Reading &reading : readings_)
      if (reading.isRight()) right_.push_back(&slice.siteOf(reading.load));
  }

  std::optional<Mistake> find() const {
    const auto worst = std::ranges::max_element(readings_, {}, &Reading::wrongShare);
    if (worst == readings_.end() || worst->isRight()) {
      std::optional<Mistake> mistake = findMispairing();
      for (const Reading &reading : readings_)
        mistake = mistake ? mistake : findMissingFactor(reading);
      return mistake;
    }
    if (worst->missing.empty()) return blameSurplus(*worst);
    const Loss loss = findLoss(slice_, worst->source, worst->missing);
    if (worst->foreign != 0) return blameIndex(*worst, loss);
    if (loss.kind == Loss::Kind::Unclear) return std::nullopt;
    return repeatsTerms(*worst) ? blameIndex(*worst, loss) : blameShortfall(*worst, loss);
  }

 private:
  const Source &sourceFor(const Reading &reading) const {
    return slice_.oracle.sources[reading.source];
  }
  std::string nameAt(const Reading &reading, Place load) const {
    return nameOf(sourceFor(reading), slice_.items[load].read.element);
  }

  /// The first step that does more with the source than to move it.
  int userOf(const Reading &reading) const {
    std::set<unsigned> holders = {sourceFor(reading).step};
    for (const auto &[which, step] : llvm::enumerate(slice_.oracle.steps)) {
      if (llvm::none_of(step.operands, [&](unsigned operand) { return holders.contains(operand); }))
        continue;
      if (step.kind != Step::Kind::Move) return static_cast<int>(which);
      holders.insert(which);
    }
    return static_cast<int>(slice_.oracle.steps.size()) - 1;
  }

  Mistake at(const Reading &reading, Cause cause, unsigned line, const std::string &message) const {
    const Site &load = slice_.siteOf(reading.load);
    Mistake mistake{cause, line, message, userOf(reading)};
    mistake.related.push_back({load.line, sourceFor(reading).name + " is read here"});
    if (cause == Cause::WrongIndex)
      for (const IndexLine &part : llvm::ArrayRef(load.indexLines).take_front(4))
        mistake.related.push_back({part.line, "this goes into its index"});
    return mistake;
  }

  /// One product or sum takes as many terms as it should, but the same ones again and again.
  bool repeatsTerms(const Reading &reading) const {
    std::map<const Site *, std::pair<size_t, std::set<uint32_t>>> uses;
    for (const Place place : slice_.places())
      for (const Place operand : slice_.items[place].operands) {
        if (operand == 0 || slice_.isMove(place)) continue;
        const auto [source, element] = slice_.items[slice_.originOf(operand)].read;
        if (source != reading.source) continue;
        auto &[count, elements] = uses[&slice_.siteOf(place)];
        ++count;
        elements.insert(element);
        break;  // A square is one use.
      }
    return llvm::any_of(uses, [&](const auto &use) {
      return use.second.first >= reading.needed && use.second.second.size() < reading.needed;
    });
  }

  /// The shuffle or the store that takes a loaded value on as it is.
  const Site *moverOf(Place load) const {
    for (const Place place : slice_.places() | std::views::drop(load))
      if (slice_.isMove(place) && slice_.items[place].operands[0] == load &&
          !slice_.nodeOf(place).isGlobal)
        return &slice_.siteOf(place);
    return nullptr;
  }

  /// Where the thread computes another element rightly, its loads and its store disagree on which.
  unsigned positionLine(const Reading &reading) const {
    for (const IndexLine &part : slice_.siteOf(reading.load).indexLines)
      if (part.divides) return part.line;
    return indexLineOf(slice_.siteOf(slice_.roots.front()));
  }

  Mistake blameIndex(const Reading &reading, const Loss &loss) const {
    const std::string wanted = nameOf(sourceFor(reading), reading.missing.front());
    const std::string message =
        reading.foreign != 0
            ? llvm::formatv("it takes {0}, which has no part in that element, and lacks {1}",
                            nameAt(reading, reading.foreign), wanted)
            : "it takes the same elements several times, and lacks " + wanted;
    if (loss.kind == Loss::Kind::InExchange) {
      const bool shuffles = loss.site->op == Op::Shuffle;
      Mistake mistake =
          at(reading, Cause::WrongIndex, shuffles ? loss.site->callLine : indexLineOf(*loss.site),
             message + (shuffles ? ", which a shuffle replaces"
                                 : ", which is stored for it but not read back"));
      mistake.related.insert(mistake.related.begin(),
                             {{loss.site->line, "it takes another value here"},
                              {loss.lastSeen->line, "the right one is stored here"}});
      return mistake;
    }
    const Site &load = slice_.siteOf(reading.load);
    const Site *mover = moverOf(reading.load);
    if (mover != nullptr && mover->op == Op::Shuffle)
      return at(reading, Cause::WrongIndex, mover->callLine,
                message + ", as a shuffle brings it another lane's");
    if (mover != nullptr && !load.indexLines.empty() && load.indexLines.front().line == load.line &&
        !slice_.probe.belongsElsewhere)
      return at(reading, Cause::WrongIndex, load.line,
                message + ", which no thread loads into shared memory");
    const bool isMisplaced =
        slice_.probe.belongsElsewhere && llvm::count_if(readings_, [](const Reading &other) {
                                           return other.needed != 0 && !other.isRight();
                                         }) > 1;
    if (!isMisplaced)
      return at(reading, Cause::WrongIndex, indexLineOf(slice_.siteOf(reading.load), right_),
                message);
    Mistake mistake = at(reading, Cause::WrongIndex, positionLine(reading),
                         "it stores the value of another element: " + message);
    mistake.related.insert(mistake.related.begin(),
                           {slice_.siteOf(slice_.roots.front()).line, "it is stored here"});
    return mistake;
  }

  std::optional<Mistake> blameShortfall(const Reading &reading, const Loss &loss) const {
    const std::string example = nameOf(sourceFor(reading), reading.missing.front());
    const std::string message =
        reading.missing.size() == 1
            ? example + " never reaches it"
            : llvm::formatv("{0} of the {1} elements that it needs never reach it, such as {2}",
                            reading.missing.size(), reading.needed, example)
                  .str();
    const auto loopOf = [](const Site &site) {
      return site.loopLine != 0 ? site.loopLine : site.line;
    };
    if (loss.kind == Loss::Kind::InExchange) {
      Mistake mistake = at(reading, Cause::PartialReduction, loopOf(*loss.site), message);
      mistake.related.insert(mistake.related.begin(),
                             {{loss.lastSeen->line, "they get as far as here"},
                              {loss.lastSeen->loopLine, "the loop that they get to"}});
      return mistake;
    }
    const Site &load = slice_.siteOf(reading.load), &store = slice_.siteOf(slice_.roots.front());
    if (loss.kind == Loss::Kind::InThread && hasOtherWriters())
      return at(
          reading, Cause::PartialReduction, store.line,
          message + "; other threads store their own parts there, and nothing combines those");
    if (loss.kind == Loss::Kind::InThread && loss.lastSeen != nullptr)
      return at(reading, Cause::PartialReduction, loss.lastSeen->line,
                message + "; its thread gets no further with that than this line");
    // With no loop around the load, the whole reduction is missing, which is for the steps to say.
    if (load.loopLine == 0 && reading.needed - reading.missing.size() == 1) return std::nullopt;
    return at(reading, Cause::PartialReduction, loopOf(load), message);
  }

  /// Another thread of the block stores to the same element.
  bool hasOtherWriters() const {
    const NodeId root = slice_.items[slice_.roots.front()].node;
    const Node &store = slice_.tape.nodes[root];
    for (const auto &[launch, begin, end] : slice_.tape.stretches)
      for (NodeId id = begin; begin <= root && root < end && id < end; ++id)
        if (const Node &other = slice_.tape.nodes[id]; other.site == store.site &&
                                                       other.thread != store.thread &&
                                                       other.cell().number == store.cell().number)
          return true;
    return false;
  }

  Mistake blameSurplus(const Reading &reading) const {
    const std::string message = llvm::formatv(
        "it also takes {0}, which has no part in that element", nameAt(reading, reading.foreign));
    std::vector<bool> spoilt(slice_.items.size());
    for (const Place place : slice_.places()) {
      const std::array<Place, 3> &operands = slice_.items[place].operands;
      spoilt[place] = isForeign(slice_, place) ||
                      llvm::any_of(operands, [&](Place operand) { return spoilt[operand]; });
      const Site &site = slice_.siteOf(place);
      if (site.op != Op::Add && site.op != Op::Extreme && site.op != Op::Choose) continue;
      const auto isOwn = [&](Place operand) {
        return slice_.items[operand].terms != 0 && !spoilt[operand];
      };
      const auto isOthers = [&](Place operand) {
        if (!spoilt[operand]) return false;
        const Place origin = slice_.originOf(operand);
        return slice_.siteOf(operand).op == Op::Shuffle ||
               (!slice_.isMove(origin) &&
                slice_.nodeOf(origin).thread != slice_.nodeOf(place).thread);
      };
      if (llvm::any_of(operands, isOwn) && llvm::any_of(operands, isOthers)) {
        Mistake mistake = at(reading, Cause::MergedOutputs, site.callLine,
                             "a reduction joins the results of threads that work on different "
                             "outputs: " +
                                 message);
        mistake.related.insert(mistake.related.begin(), {site.line, "they are joined here"});
        return mistake;
      }
    }
    const Site &load = slice_.siteOf(reading.load);
    return at(reading, Cause::WrongIndex, indexLineOf(load, right_), message);
  }

  /// It gives its elements the right weights, but in another order, as a flipped filter does.
  bool isMispaired(const Reading &reading) const {
    std::vector<double> got, wanted;
    for (const auto [element, slope] : llvm::enumerate(slice_.probe.slopes[reading.source]))
      if (std::abs(slope) > 0) got.push_back(reading.slopes[element]), wanted.push_back(slope);
    // What follows the sum scales all weights alike.
    for (std::vector<double> *slopes : {&got, &wanted}) {
      double total = 0;
      for (const double slope : *slopes) total += std::abs(slope);
      if (!std::isnormal(total)) return false;
      for (double &slope : *slopes) slope = std::abs(slope) * slopes->size() / total;
    }
    const auto areSame = [&] {
      return std::ranges::equal(got, wanted,
                                [](double a, double b) { return std::abs(a - b) < 1e-4; });
    };
    if (areSame()) return false;
    std::ranges::sort(got);
    std::ranges::sort(wanted);
    return areSame();
  }

  /// Some terms have their right weights, and others lack a factor that the thread has computed, as
  /// where a running sum is not rescaled.
  std::optional<Mistake> findMissingFactor(const Reading &reading) const {
    constexpr double kSame = 1e-5;
    std::map<double, size_t> factors;
    for (const auto [element, slope] : llvm::enumerate(slice_.probe.slopes[reading.source])) {
      const double factor = slope / reading.slopes[element];
      if (!std::isnormal(factor)) continue;
      const auto known = factors.lower_bound(factor - kSame * std::abs(factor));
      ++(known != factors.end() && known->first <= factor + kSame * std::abs(factor)
             ? known->second
             : factors[factor]);
    }
    const auto isOne = [&](const auto &factor) { return std::abs(factor.first - 1) < kSame; };
    if (std::erase_if(factors, isOne) == 0) return std::nullopt;
    std::erase_if(factors, [](const auto &factor) { return factor.second < 2; });
    for (const Place place : slice_.places())
      for (const Place operand : slice_.items[place].operands) {
        const double value = slice_.items[operand].exact, margin = 2e-6 * std::abs(value);
        const auto found = factors.lower_bound(value - margin);
        const Op op = slice_.siteOf(place).op;
        if (operand == 0 || (op != Op::Multiply && op != Op::MultiplyAdd) ||
            found == factors.end() || found->first > value + margin)
          continue;
        Mistake mistake = at(reading, Cause::MissingOperation, slice_.siteOf(place).line,
                             llvm::formatv("{0} of its terms from {1} lack the factor {2}, which "
                                           "this line applies to another value",
                                           found->second, sourceFor(reading).name, spell(value)));
        mistake.related.insert(mistake.related.begin(),
                               {slice_.siteOf(operand).line, "the factor is computed here"});
        return mistake;
      }
    return std::nullopt;
  }

  std::optional<Mistake> findMispairing() const {
    std::vector<const Reading *> mispaired;
    for (const Reading &reading : readings_)
      if (isMispaired(reading)) mispaired.push_back(&reading);
    if (mispaired.empty()) return std::nullopt;
    // Either side of a product may be the one that is turned. It is the filter, most often.
    std::ranges::sort(mispaired, {}, [](const Reading *reading) { return reading->slopes.size(); });
    const Reading &smallest = *mispaired.front();
    Mistake mistake = at(smallest, Cause::WrongIndex, indexLineOf(slice_.siteOf(smallest.load)),
                         "it takes the right elements of " + sourceFor(smallest).name +
                             ", but multiplies each with another one's partner");
    mistake.related.push_back(
        {indexLineOf(slice_.siteOf(mispaired.back()->load)), "the partner's index"});
    return mistake;
  }

  const Slice &slice_;
  const std::vector<Reading> readings_;
  std::vector<const Site *> right_;  ///< A load of each source that is read rightly.
};

}  // namespace

std::optional<Mistake> findWrongTerms(const Slice &slice) { return Comparer(slice).find(); }

}  // namespace cutriage::debugger
