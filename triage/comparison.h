// What it takes for a kernel to match its reference, and how hard to look for why it does not.
#pragma once

#include <optional>
#include <string_view>

namespace cutriage {

struct Comparison {
  double atol = 1e-2, rtol = 1e-2;
  unsigned seed = 42;
  unsigned trials = 1;       ///< Each has the next seed.
  bool strictShape = false;  ///< One element does not pass for a scalar.
};

struct Preset {
  std::string_view name;
  Comparison comparison;
};

inline constexpr Preset kArchive = {"archive", {}};
inline constexpr Preset kKernelBench = {
    "kernelbench", {.atol = 1e-4, .rtol = 1e-4, .trials = 5, .strictShape = true}};
inline constexpr Preset kPresets[] = {
    kArchive, kKernelBench, {"robust-kbench", {.atol = 1e-5, .rtol = 1e-5, .trials = 5}}};

/// For the experiments on one kernel.
struct Budget {
  unsigned runs = 16;   ///< With 0 there are no patches either.
  double seconds = 60;  ///< A kernel that passes gets a sixtieth, until it gives reason for more.
};

/// What the user chose of a comparison.
struct ComparisonOptions {
  std::optional<Comparison> preset;
  std::optional<double> atol, rtol;
  std::optional<unsigned> seed, trials;
};

/// Without a preset, a candidate is judged as KernelBench does, and a kernel as the archive does.
inline Comparison comparisonFor(const ComparisonOptions &options, bool isCandidate) {
  const Comparison base =
      options.preset.value_or((isCandidate ? kKernelBench : kArchive).comparison);
  return {options.atol.value_or(base.atol), options.rtol.value_or(base.rtol),
          options.seed.value_or(base.seed), options.trials.value_or(base.trials), base.strictShape};
}

}  // namespace cutriage
