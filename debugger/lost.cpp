#include "debugger/lost.h"

#include <bit>
#include <cmath>
#include <map>
#include <set>

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/STLExtras.h"

namespace cutriage::debugger {
namespace {

constexpr unsigned kMostFollowed = 31;
/// Beside a bit for each followed element that is in a value: it holds another output's terms too.
constexpr uint32_t kSpoilt = 1U << kMostFollowed;

class Follower {
 public:
  Follower(const Slice &slice, int source, const std::vector<uint32_t> &missing)
      : slice_(slice), tape_(slice.tape), source_(source) {
    const size_t count = std::min<size_t>(missing.size(), kMostFollowed);
    for (size_t which = 0; which < count; ++which)
      bits_[missing[which * (missing.size() - 1) / std::max<size_t>(count - 1, 1)]] = 1U << which;
    for (const Place place : slice.places()) noteExchange(place);
  }

  Loss follow() {
    for (const uint32_t contents : handedOn_) tape_.replayLaunchOf(contents);
    if (tape_.exhausted) return {Loss::Kind::Unclear};
    std::vector<bool> inSlice(tape_.nodes.size());
    for (const Item &item : slice_.items) inSlice[item.node] = true;
    std::vector<Stretch> stretches = tape_.stretches;
    std::ranges::stable_sort(stretches, {}, &Stretch::launch);
    carried_.resize(tape_.nodes.size());
    for (const auto &[launch, begin, end] : stretches) {
      const bool isOwn =
          std::find(inSlice.begin() + begin, inSlice.begin() + end, true) != inSlice.begin() + end;
      for (NodeId id = begin; id < end; ++id) carry(id, isOwn);
    }
    if (decided_ != 0) return {Loss::Kind::Unclear};
    Loss loss{Loss::Kind::InExchange};
    Place least = UINT32_MAX;
    for (const auto &[element, bit] : bits_) {
      const Exchange *last = furthest_[std::countr_zero(bit)];
      if (last == nullptr)
        return {(loaded_ & bit) != 0 ? Loss::Kind::InThread : Loss::Kind::NeverLoaded, nullptr,
                lastInThread_[std::countr_zero(bit)]};
      if (last->rank < least)
        std::tie(least, loss.site, loss.lastSeen) = std::tie(last->rank, last->taker, last->giver);
    }
    return loss;
  }

 private:
  /// A store that the slice reads back, or a shuffle.
  struct Exchange {
    Place rank = 0;  ///< Its first place in the slice.
    const Site *giver = nullptr, *taker = nullptr;
  };

  void noteExchange(Place place) {
    const Site &site = slice_.siteOf(place);
    const Place from = site.op == Op::Shuffle ? place : slice_.items[place].operands[0];
    if (site.op != Op::Shuffle && (site.op != Op::Load || from == 0)) return;
    Exchange &exchange = exchanges_[&slice_.siteOf(from)];
    // A tree reads its own stores. What comes after it is to take the rest.
    exchange = {exchange.rank != 0 ? exchange.rank : from, &slice_.siteOf(from), &site};
    if (const Node &node = slice_.nodeOf(place); node.isGlobal && node.operands[0] == 0)
      handedOn_.insert(node.cell().contents);
  }

  uint32_t loadedBy(const Node &load) {
    const auto [source, element] = sourceOf(load, slice_.oracle);
    if (source < 0) return carried_[tape_.writerOf(load.cell(), false)];
    if (std::isnan(slice_.probe.slopes[source][element])) return kSpoilt;
    const auto found = bits_.find(element);
    return source == source_ && found != bits_.end() ? found->second : 0;
  }

  void carry(NodeId id, bool isOwnBlock) {
    const Node &node = tape_.nodes[id];
    const Site &site = tape_.siteOf(id);
    uint32_t &bits = carried_[id];
    if (site.op == Op::Load && node.isGlobal && node.operands[0] == 0)
      bits = loadedBy(node);
    else
      for (const NodeId operand :
           llvm::ArrayRef(node.operands).take_front(tape_.isMove(id) ? 1 : 3))
        bits |= carried_[operand];
    if (bits == 0 || (bits & kSpoilt) != 0 || !(isOwnBlock || node.isGlobal)) return;
    if (isOwnBlock) loaded_ |= bits;
    if (site.op == Op::Compare) decided_ |= bits;
    const auto exchange = exchanges_.find(&site);
    const bool isStorer = isOwnBlock && node.thread == slice_.nodeOf(slice_.roots.front()).thread;
    for (uint32_t rest = bits; rest != 0; rest &= rest - 1) {
      if (exchange != exchanges_.end()) furthest_[std::countr_zero(rest)] = &exchange->second;
      if (isStorer && !node.isGlobal) lastInThread_[std::countr_zero(rest)] = &site;
    }
  }

  const Slice &slice_;
  Tape &tape_;
  const int source_;
  std::map<uint32_t, uint32_t> bits_;
  std::map<const Site *, Exchange> exchanges_;
  std::set<uint32_t> handedOn_;  ///< Contents through which one launch reaches the next.
  std::vector<uint32_t> carried_;
  std::array<const Exchange *, kMostFollowed> furthest_{};
  std::array<const Site *, kMostFollowed> lastInThread_{};  ///< In the one that stores the element.
  uint32_t loaded_ = 0, decided_ = 0;
};

}  // namespace

Loss findLoss(const Slice &slice, int source, const std::vector<uint32_t> &missing) {
  return Follower(slice, source, missing).follow();
}

}  // namespace cutriage::debugger
