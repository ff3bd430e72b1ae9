// The searches against brute force, on seeded random questions.
#include "analyzer/device/search.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <functional>
#include <random>

namespace cutriage::device {
namespace {

using Kind = Term::Kind;
using Point = std::array<int64_t, 3>;
using Verdict = Answer::Verdict;

/// A term, and the same arithmetic done by C++.
struct Twin {
  TermId term;
  std::function<int64_t(const Point &)> value;
};

struct Problem {
  static constexpr Point kEnds = {13, 7, 5};
  std::mt19937 random;
  Terms terms;
  std::array<TermId, 3> variables{};
  std::vector<Twin> guards;
  Twin subject;
  Question question;

  explicit Problem(unsigned seed) : random(seed) {
    for (size_t i = 0; i < 3; ++i) variables[i] = terms.variable({0, kEnds[i] - 1});
    subject = expression(3);
    for (int64_t i = pick(0, 2); i > 0; --i) guards.push_back(truth());
    const int64_t low = pick(-10, 40);
    question = {.subject = subject.term, .goal = {low, low + pick(0, 3)}};
    for (const Twin &guard : guards) question.guards.push_back(guard.term);
  }

  int64_t pick(int low, int high) {
    return low + static_cast<int64_t>(random() % (high - low + 1));
  }

  Twin number(int64_t value) {
    return {terms.constant(value), [value](const Point &) { return value; }};
  }

  template <typename Apply>
  Twin binary(Kind kind, const Twin &a, const Twin &b, Apply apply) {
    return {terms.make(kind, a.term, b.term),
            [=](const Point &at) -> int64_t { return apply(a.value(at), b.value(at)); }};
  }

  Twin truth() {
    const Twin a = expression(2), b = expression(1);
    Twin test = pick(0, 3) == 0 ? binary(Kind::Equal, a, b, std::equal_to())
                                : binary(Kind::Less, a, b, std::less());
    if (pick(0, 1) == 0) return test;
    return {terms.negation(test.term), [=](const Point &at) { return 1 - test.value(at); }};
  }

  Twin expression(int depth) {
    if (depth == 0) {
      const int64_t axis = pick(0, 3);
      if (axis == 3) return number(pick(-9, 9));
      return {variables[axis], [axis](const Point &at) { return at[axis]; }};
    }
    const Twin a = expression(depth - 1), b = expression(depth - 1);
    switch (pick(0, 8)) {
      case 0:
        return binary(Kind::Sub, a, b, std::minus());
      case 1:
        return binary(Kind::Mul, a, number(pick(-4, 8)), std::multiplies());
      case 2:
        return binary(Kind::Div, a, number(pick(1, 5)), std::divides());
      case 3:
        return binary(Kind::Rem, a, number(pick(1, 9)), std::modulus());
      case 4:
        return binary(Kind::Min, a, b, [](int64_t x, int64_t y) { return std::min(x, y); });
      case 5:
        return binary(Kind::Max, a, b, [](int64_t x, int64_t y) { return std::max(x, y); });
      case 6: {
        const Twin test = binary(Kind::Less, b, number(pick(0, 6)), std::less());
        return {terms.make(Kind::Select, test.term, a.term, b.term),
                [=](const Point &at) { return test.value(at) != 0 ? a.value(at) : b.value(at); }};
      }
      default:
        return binary(Kind::Add, a, b, std::plus());
    }
  }

  bool holdsAt(const Point &at) const {
    return std::ranges::all_of(guards, [&](const Twin &guard) { return guard.value(at) != 0; }) &&
           subject.value(at) >= question.goal.low && subject.value(at) <= question.goal.high;
  }

  bool holdsSomewhere() const {
    for (int64_t i = 0; i < kEnds[0] * kEnds[1] * kEnds[2]; ++i) {
      if (holdsAt({i % kEnds[0], i / kEnds[0] % kEnds[1], i / kEnds[0] / kEnds[1]})) return true;
    }
    return false;
  }
};

template <typename Search>
void expectAgreement(unsigned seeds, Search search) {
  std::map<Verdict, unsigned> seen;
  for (unsigned seed = 0; seed < seeds; ++seed) {
    const Problem problem(seed);
    Answer answer = search(problem);
    ++seen[answer.verdict];
    const auto &[x, y, z] = problem.variables;
    if (answer.verdict == Verdict::Possible) {
      EXPECT_TRUE(problem.holdsAt({answer.point[x], answer.point[y], answer.point[z]})) << seed;
    } else if (answer.verdict == Verdict::Impossible) {
      EXPECT_FALSE(problem.holdsSomewhere()) << seed;
    }
  }
  EXPECT_GT(seen[Verdict::Possible], seeds / 10);
  EXPECT_GT(seen[Verdict::Impossible], seeds / 10);
  EXPECT_LT(seen[Verdict::Undecided], seeds / 10);
}

TEST(Search, IntervalsAgreeWithBruteForce) {
  expectAgreement(3000, [](const Problem &problem) {
    int64_t budget = 10'000'000;
    return searchIntervals(problem.terms, problem.question, budget);
  });
}

TEST(Search, TheSolverAgreesWithBruteForce) {
  expectAgreement(150, [](const Problem &problem) {
    return searchWithSolver(problem.terms, problem.question);
  });
}

TEST(Search, TheSolverSettlesWhatIntervalsRunOutOfWorkOn) {
  Terms terms;
  const TermId x = terms.variable({0, 1 << 30});
  const TermId tiles = terms.make(Kind::Div, x, terms.constant(7));
  const TermId rest = terms.make(Kind::Sub, x, terms.make(Kind::Mul, tiles, terms.constant(7)));
  const Question question{.subject = rest, .goal = {.low = 7}};
  int64_t budget = 100'000;
  EXPECT_EQ(searchIntervals(terms, question, budget).verdict, Verdict::Undecided);
  EXPECT_EQ(searchWithSolver(terms, question).verdict, Verdict::Impossible);
}

}  // namespace
}  // namespace cutriage::device
