// What the reference says of the values that a kernel reads and should compute, all in float64.
#pragma once

#include <span>
#include <string>

#include "debugger/tape.h"

namespace cutriage::debugger {

/// Memory that holds an input, a weight or the right result of a step.
struct Source {
  std::string name;
  unsigned step = 0;
  uint32_t contents = 0;
  uint64_t offset = 0;  ///< In bytes.
  unsigned elementBytes = 0;
  std::vector<int64_t> shape, strides;
  std::span<const double> exact;  ///< In the order of the memory.
};

struct Step {
  enum class Kind { Given, Move, Pointwise, Scaling, Reduction, Other };
  Kind kind = Kind::Other;
  std::string name;       ///< Of the reference's operator, or of what it is given.
  std::string part;       ///< Of that operator, such as "the mean". Empty for its result.
  bool optional = false;  ///< A kernel can well do without it.
  std::vector<unsigned> operands;
  double typical = 0;  ///< The root mean square of its values.
};

/// Some of the values of a step on which a probe depends.
struct StepValues {
  std::vector<double> values;
  bool matters = false;  ///< A change of one changes the probe.
};

/// One wrong element. It is `constant` plus a weighted sum of what kernels have stored.
struct Probe {
  struct Term {
    Cell cell;
    double weight = 1;
  };
  std::vector<Term> terms;
  double constant = 0;
  double got = 0, expected = 0;
  bool belongsElsewhere = false;  ///< What it got is right for another element.
  std::vector<StepValues> steps;
  /// For each source and element: the derivative, or NaN where the probe cannot depend on it.
  std::vector<std::span<const float>> slopes;
};

struct Oracle {
  std::vector<Step> steps;  ///< Operands first. The last is what the probes should be.
  std::vector<Source> sources;
  std::vector<uint32_t> uniformContents;  ///< They hold one value, and so count as constants.
  std::vector<Probe> probes;
};

/// Such as "weight[2, 0, 1]".
std::string nameOf(const Source &source, uint64_t element);

}  // namespace cutriage::debugger
