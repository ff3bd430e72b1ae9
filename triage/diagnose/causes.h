// Sets of causes, and which causes fit which outcome.
#pragma once

#include <vector>

#include "label/label.h"

namespace cutriage {

/// Written as a list of causes and whole families, whose order it keeps.
struct Causes {
  Causes(Cause cause) : list{cause} {}
  Causes(Family family);
  Causes(std::initializer_list<Causes> parts);

  bool has(Cause cause) const;
  Causes without(const Causes &others) const;

  std::vector<Cause> list;
};

/// With the unknown one.
Causes everyCause();

/// Those that can bring the outcome about; any other is a second bug. Every known one fits a pass.
Causes causesOf(Outcome outcome);

/// Lint puts the likeliest root cause first. Null where no error has one of the causes.
const Finding *firstErrorOf(const Causes &causes, const std::vector<Finding> &findings);
const Finding *firstErrorFor(Outcome outcome, const std::vector<Finding> &findings);

}  // namespace cutriage
