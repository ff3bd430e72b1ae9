// Estimates with their 95% confidence intervals.
#pragma once

#include <cstddef>
#include <optional>
#include <span>

namespace cutriage::reporting {

struct Share {
  size_t count = 0;
  size_t of = 0;

  /// 0 of nothing is 0.
  double value() const {
    return of == 0 ? 0 : static_cast<double>(count) / static_cast<double>(of);
  }
};

struct Estimate {
  double value = 0, low = 0, high = 0;
};

/// Wilson's score interval.
Estimate estimateShare(Share share);

/// `second` less `first`, with Newcombe's interval. Absent where either is a share of nothing.
std::optional<Estimate> estimateDifference(Share first, Share second);

/// How many of a stratum's failing and correct kernels have some trait.
struct Stratum {
  Share failing, correct;
};

/// The Mantel-Haenszel odds ratio, with the interval of Robins, Breslow and Greenland. Absent where
/// it would be zero or infinite.
std::optional<Estimate> estimateOddsRatio(std::span<const Stratum> strata);

}  // namespace cutriage::reporting
