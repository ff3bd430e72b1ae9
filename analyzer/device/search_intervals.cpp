#include <algorithm>
#include <optional>

#include "analyzer/device/search.h"

namespace cutriage::device {
namespace {

using Kind = Term::Kind;
using Box = std::vector<Interval>;  ///< A range for each variable.

class BoxEvaluator {
 public:
  BoxEvaluator(const Terms &terms, const Question &question)
      : terms_(terms), question_(question), ranges_(terms.ranges()) {
    std::vector<TermId> roots = question.guards;
    roots.push_back(question.subject);
    for (const TermId id : terms.slice(roots)) {
      if (terms[id].kind == Kind::Variable) variables_.push_back(id);
      if (!terms[id].isLeaf()) computed_.push_back(id);
    }
    for (const TermId guard : question.guards) addBounds(guard, true);
    std::ranges::stable_sort(bounds_, {}, &Bound::term);
  }

  const std::vector<TermId> &variables() const { return variables_; }
  size_t cost() const { return computed_.size() + variables_.size() + 1; }

  Box whole() const {
    Box box;
    for (const TermId id : variables_) {
      const auto part = question_.ranges.find(id);
      box.push_back(part == question_.ranges.end() ? terms_.ranges()[id] : part->second);
    }
    return box;
  }

  /// The subject's range in the box, unless the question surely fails there.
  std::optional<Interval> evaluateOn(const Box &box) {
    for (size_t i = 0; i < box.size(); ++i) ranges_[variables_[i]] = box[i];
    auto bound = bounds_.begin();
    const auto narrowUpTo = [&](TermId id) {
      for (; bound != bounds_.end() && bound->term <= id; ++bound) {
        if (!narrow(*bound)) return false;
      }
      return true;
    };
    for (const TermId id : computed_) {
      if (!narrowUpTo(id - 1)) return std::nullopt;
      ranges_[id] = evaluate(terms_[id], ranges_);
    }
    if (!narrowUpTo(UINT32_MAX)) return std::nullopt;
    const Interval subject = ranges_[question_.subject];
    const bool fails = std::ranges::any_of(question_.guards,
                                           [&](TermId guard) { return ranges_[guard].high == 0; });
    if (fails || subject.high < question_.goal.low || subject.low > question_.goal.high) {
      return std::nullopt;
    }
    return subject;
  }

 private:
  /// A guard, as a limit on the later of its two sides: at most, or at least, `other + gap`.
  struct Bound {
    TermId term, other;
    int64_t gap;
    bool upper;
  };

  /// low + gap <= high
  void addOrder(TermId low, TermId high, int64_t gap) {
    const auto isFixed = [&](TermId id) {
      return terms_[id].kind == Kind::Constant || terms_[id].kind == Kind::Anything;
    };
    if (!isFixed(low) && (isFixed(high) || high < low)) bounds_.push_back({low, high, -gap, true});
    if (!isFixed(high) && (isFixed(low) || low < high)) bounds_.push_back({high, low, gap, false});
  }

  void addBounds(TermId truth, bool holds) {
    const Term &term = terms_[truth];
    if (term.kind == Kind::Sub) {
      addBounds(term.b, !holds);
    } else if (term.kind == (holds ? Kind::Min : Kind::Max)) {
      addBounds(term.a, holds);
      addBounds(term.b, holds);
    } else if (term.kind == Kind::Less) {
      holds ? addOrder(term.a, term.b, 1) : addOrder(term.b, term.a, 0);
    } else if (term.kind == Kind::Equal && holds) {
      addOrder(term.a, term.b, 0);
      addOrder(term.b, term.a, 0);
    }
  }

  bool narrow(const Bound &bound) {
    Interval &range = ranges_[bound.term];
    const Interval other = ranges_[bound.other];
    if (bound.upper && other.high < Interval::kInfinite) {
      range.high = std::min(range.high, other.high + bound.gap);
    } else if (!bound.upper && other.low > -Interval::kInfinite) {
      range.low = std::max(range.low, other.low + bound.gap);
    }
    return !range.isEmpty();
  }

  const Terms &terms_;
  const Question &question_;
  std::vector<Interval> ranges_;
  std::vector<TermId> variables_, computed_;
  std::vector<Bound> bounds_;
};

/// The halves that are left by the split which rules out the most. None if the box is a point.
std::optional<std::vector<Box>> bestSplit(BoxEvaluator &evaluator, const Box &box,
                                          int64_t &budget) {
  std::optional<std::vector<Box>> best;
  std::tuple<size_t, double, int64_t> bestScore;
  for (size_t i = 0; i < box.size(); ++i) {
    if (box[i].isPoint()) continue;
    const int64_t middle = box[i].low + (box[i].high - box[i].low) / 2;
    std::vector<Box> halves;
    double width = 0;
    for (const Interval half : {Interval{middle + 1, box[i].high}, Interval{box[i].low, middle}}) {
      Box part = box;
      part[i] = half;
      budget -= static_cast<int64_t>(evaluator.cost());
      if (const auto subject = evaluator.evaluateOn(part)) {
        width += static_cast<double>(subject->high - subject->low);
        halves.push_back(std::move(part));
      }
    }
    const std::tuple score{halves.size(), width, box[i].low - box[i].high};
    if (!best || score < bestScore) {
      bestScore = score;
      best = std::move(halves);
    }
    if (best->size() < 2) break;
  }
  return best;
}

}  // namespace

Answer searchIntervals(const Terms &terms, const Question &question, int64_t &budget) {
  BoxEvaluator evaluator(terms, question);
  std::vector<Box> pending;
  if (evaluator.evaluateOn(evaluator.whole())) pending.push_back(evaluator.whole());
  while (!pending.empty()) {
    if (budget < 0) return {};
    const Box box = std::move(pending.back());
    pending.pop_back();
    if (auto halves = bestSplit(evaluator, box, budget)) {
      std::ranges::move(*halves, std::back_inserter(pending));
      continue;
    }
    Answer answer{Answer::Verdict::Possible};
    for (size_t i = 0; i < box.size(); ++i) answer.point[evaluator.variables()[i]] = box[i].low;
    return answer;
  }
  return {Answer::Verdict::Impossible};
}

Interval rangeUnder(const Terms &terms, const Question &question) {
  BoxEvaluator evaluator(terms, question);
  return evaluator.evaluateOn(evaluator.whole()).value_or(Interval{1, 0});
}

}  // namespace cutriage::device
