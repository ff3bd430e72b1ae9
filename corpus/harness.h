// How each harness runs and judges a kernel, and which one a kernel's layout belongs to.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "corpus/case.h"
#include "support/json.h"

namespace cutriage {

struct Tolerance {
  double atol = 0, rtol = 0;
};

struct Harness {
  std::string name = "archive";
  /// "full" is for float32 and wider, "half" for 16 bits, "byte" for 8, and "whole" for a task
  /// whose first input holds integers. A dtype's own name goes before these.
  std::map<std::string, Tolerance> tolerances = {
      {"full", {1e-2, 1e-2}}, {"half", {1e-2, 1e-2}}, {"byte", {1e-1, 1e-1}}};
  std::optional<double> atol, rtol;  ///< The user's, for every dtype.
  bool byResultAlone = false;        ///< The dtype of the inputs does not loosen the tolerance.
  bool byLargest = false;            ///< `rtol` is a share of the reference's largest value.
  bool strictShape = false;          ///< One element does not pass for a scalar.
  bool strictDtype = false;

  unsigned seed = 42;
  unsigned trials = 1;  ///< Each has the next seed.
  bool sweeps = false;  ///< Every setting of the task is run.

  bool forCandidate = false;
  std::string precision;       ///< Such as "float16"; empty for that of the task's inputs.
  bool casts = false;          ///< The models and the inputs, to that precision.
  bool castsIntegers = false;  ///< Masks and the like too.
  bool evaluates = false;
  enum class Weights { Seeded, Copied, CopiedStrictly } weights = Weights::Seeded;

  // What the harness demands of a right kernel besides, and we do not.
  bool reseeds = true;  ///< The reference and the kernel draw the same random numbers.
  bool wantsFinite = false;
  bool wantsSameBits = false;
};

/// What the user chose.
struct HarnessOptions {
  std::string preset;  ///< Empty for that of each kernel's layout.
  std::string precision;
  std::optional<double> atol, rtol;
  std::optional<unsigned> seed, trials;
};

const std::vector<Harness> &presets();

/// An error names a broken problem.yaml.
llvm::Expected<Harness> harnessOf(const Case &kernel, const std::string &source,
                                  const HarnessOptions &options);

/// For python/cutriage/_tasks/harness.py.
Json preparationOf(const Harness &harness);
/// For python/cutriage/_trials/tolerance.py.
Json toleranceOf(const Harness &harness);

}  // namespace cutriage
