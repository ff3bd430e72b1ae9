#include "analyzer/device/terms.h"

#include <algorithm>

namespace cutriage::device {
namespace {

using Kind = Term::Kind;
using Wide = __int128;
constexpr int64_t kInfinite = Interval::kInfinite;

Interval between(Wide low, Wide high) {
  return {static_cast<int64_t>(std::clamp<Wide>(low, -kInfinite, kInfinite)),
          static_cast<int64_t>(std::clamp<Wide>(high, -kInfinite, kInfinite))};
}

Interval sum(Interval a, Interval b) {
  return between(std::min(a.low, b.low) == -kInfinite ? -kInfinite : a.low + b.low,
                 std::max(a.high, b.high) == kInfinite ? kInfinite : a.high + b.high);
}

Interval product(Interval a, Interval b) {
  const auto [low, high] = std::minmax(
      {Wide{a.low} * b.low, Wide{a.low} * b.high, Wide{a.high} * b.low, Wide{a.high} * b.high});
  return between(low, high);
}

Interval quotient(Interval a, Interval b) {
  if (b.low <= 0) return {};
  return {a.low == -kInfinite ? a.low : a.low / (a.low < 0 ? b.low : b.high),
          a.high == kInfinite ? a.high : a.high / (a.high < 0 ? b.high : b.low)};
}

Interval remainder(Interval a, Interval b) {
  if (b.low <= 0) return {};
  const bool bounded = a.low > -kInfinite && a.high < kInfinite;
  if (bounded && b.isPoint() && a.low / b.low == a.high / b.low) {
    return {a.low % b.low, a.high % b.low};
  }
  return {std::clamp<int64_t>(a.low, 1 - b.high, 0), std::clamp<int64_t>(a.high, 0, b.high - 1)};
}

Interval truth(bool always, bool never) { return {always ? 1 : 0, never ? 0 : 1}; }

}  // namespace

Interval evaluate(const Term &term, const std::vector<Interval> &ranges) {
  const Interval a = ranges[term.a], b = ranges[term.b];
  switch (term.kind) {
    case Kind::Add:
      return sum(a, b);
    case Kind::Sub:
      return sum(a, {-b.high, -b.low});
    case Kind::Mul:
      return product(a, b);
    case Kind::Div:
      return quotient(a, b);
    case Kind::Rem:
      return remainder(a, b);
    case Kind::Min:
      return {std::min(a.low, b.low), std::min(a.high, b.high)};
    case Kind::Max:
      return {std::max(a.low, b.low), std::max(a.high, b.high)};
    case Kind::Less:
      return truth(a.high < b.low, a.low >= b.high && b.high < kInfinite && a.low > -kInfinite);
    case Kind::Equal:
      return truth(a.isPoint() && b.isPoint() && a.low == b.low, a.high < b.low || b.high < a.low);
    default: {
      const Interval c = ranges[term.c];
      if (a.isPoint()) return a.low != 0 ? b : c;
      return {std::min(b.low, c.low), std::max(b.high, c.high)};
    }
  }
}

TermId Terms::add(Term term, Interval range) {
  terms_.push_back(term);
  ranges_.push_back(range);
  return terms_.size() - 1;
}

TermId Terms::constant(int64_t value) {
  const auto [entry, added] = constants_.try_emplace(value, terms_.size());
  if (added) add({Kind::Constant}, between(value, value));
  return entry->second;
}

TermId Terms::make(Kind kind, TermId a, TermId b, TermId c) {
  if (kind == Kind::Select && ranges_[a].isPoint()) return ranges_[a].low != 0 ? b : c;
  if ((kind == Kind::Add || kind == Kind::Mul) && b < a) std::swap(a, b);
  if (kind == Kind::Add && a == 0) return b;
  if (kind == Kind::Min || kind == Kind::Max) {
    if (ranges_[b].high <= ranges_[a].low) std::swap(a, b);
    if (ranges_[a].high <= ranges_[b].low) return kind == Kind::Min ? a : b;
  }
  const Term term{kind, a, b, c};
  const Interval range = evaluate(term, ranges_);
  if (range.isPoint()) return constant(range.low);
  const auto [entry, added] = made_.try_emplace({kind, a, b, c}, terms_.size());
  if (added) add(term, range);
  return entry->second;
}

TermId Terms::negation(TermId truth) {
  const Term term = terms_[truth];
  if (term.kind == Kind::Sub && term.a == constant(1)) return term.b;
  return make(Kind::Sub, constant(1), truth);
}

std::vector<TermId> Terms::slice(const std::vector<TermId> &roots) const {
  std::vector<bool> needed(terms_.size());
  for (const TermId root : roots) needed[root] = true;
  std::vector<TermId> ids;
  for (TermId id = terms_.size(); id-- > 0;) {
    if (!needed[id]) continue;
    ids.push_back(id);
    needed[terms_[id].a] = needed[terms_[id].b] = needed[terms_[id].c] = true;
  }
  std::ranges::reverse(ids);
  return ids;
}

void Terms::limit(TermId variable, TermId truth) {
  const std::vector<TermId> ids = slice({truth});
  const auto update = [&](Interval range) {
    ranges_[variable] = range;
    for (const TermId id : ids) {
      if (!terms_[id].isLeaf()) ranges_[id] = evaluate(terms_[id], ranges_);
    }
  };
  const Interval whole = ranges_[variable];
  Interval end = whole;
  while (end.low < end.high) {
    const int64_t middle = end.low + (end.high - end.low) / 2;
    update({middle, whole.high});
    if (ranges_[truth].high == 0) {
      end.high = middle;
    } else {
      end.low = middle + 1;
    }
  }
  update({whole.low, end.high});
}

}  // namespace cutriage::device
