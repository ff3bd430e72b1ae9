// Integer expressions over thread indices and loop counters, and the ranges of their values.
#pragma once

#include <cstdint>
#include <map>
#include <tuple>
#include <vector>

namespace cutriage::device {

/// Both ends included. An end at ±kInfinite stands for no bound.
struct Interval {
  static constexpr int64_t kInfinite = int64_t{1} << 61;
  int64_t low = -kInfinite, high = kInfinite;

  bool isPoint() const { return low == high && low > -kInfinite && high < kInfinite; }
  bool isEmpty() const { return low > high; }
};

using TermId = uint32_t;

/// The integers are mathematical ones, which never wrap. A truth is 1 or 0.
struct Term {
  enum class Kind : uint8_t {
    Constant,
    Variable,  ///< A search may choose it.
    Anything,  ///< A value that is not modelled.
    Add,
    Sub,
    Mul,
    Div,  ///< Rounds to zero, as in C.
    Rem,
    Min,
    Max,
    Less,
    Equal,
    Select,
  };
  Kind kind = Kind::Constant;
  TermId a = 0, b = 0, c = 0;

  bool isLeaf() const { return kind <= Kind::Anything; }
};

/// Operands come before their users, and equal terms are one term.
class Terms {
 public:
  Terms() { constant(0); }

  TermId constant(int64_t value);
  TermId variable(Interval range) { return add({Term::Kind::Variable}, range); }
  TermId anything(Interval range = {}) { return add({Term::Kind::Anything}, range); }
  TermId make(Term::Kind kind, TermId a, TermId b, TermId c = 0);
  TermId negation(TermId truth);
  /// Lowers the upper end of a variable to the first value from which `truth` never holds.
  void limit(TermId variable, TermId truth);

  const Term &operator[](TermId id) const { return terms_[id]; }
  /// Of each term, over all values of the variables.
  const std::vector<Interval> &ranges() const { return ranges_; }
  /// The terms that the roots are made of, operands first.
  std::vector<TermId> slice(const std::vector<TermId> &roots) const;

 private:
  TermId add(Term term, Interval range);

  std::vector<Term> terms_;
  std::vector<Interval> ranges_;
  std::map<int64_t, TermId> constants_;
  std::map<std::tuple<Term::Kind, TermId, TermId, TermId>, TermId> made_;
};

/// The range of a term that is no leaf, from those of its operands.
Interval evaluate(const Term &term, const std::vector<Interval> &ranges);

}  // namespace cutriage::device
