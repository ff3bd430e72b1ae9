// Looks for values of the variables under which some truths all hold.
#pragma once

#include "analyzer/device/terms.h"

namespace cutriage::device {

/// Is there a point at which all guards hold and the subject lies in the goal?
struct Question {
  std::vector<TermId> guards;
  TermId subject = 0;
  Interval goal;
  std::map<TermId, Interval> ranges;  ///< Of variables that are to keep to a part of their own.
};

struct Answer {
  /// What is not modelled may rule a `Possible` point out; only a run of it makes it a witness.
  enum class Verdict { Impossible, Possible, Undecided };
  Verdict verdict = Verdict::Undecided;
  std::map<TermId, int64_t> point;
};

/// Halves the variables' ranges until intervals settle it. Takes its work from `budget`.
Answer searchIntervals(const Terms &terms, const Question &question, int64_t &budget);

/// Asks Z3, under a limit on its counted work.
Answer searchWithSolver(const Terms &terms, const Question &question);

/// The range of the subject where the guards hold, or more.
Interval rangeUnder(const Terms &terms, const Question &question);

}  // namespace cutriage::device
