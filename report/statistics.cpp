#include "report/statistics.h"

#include <algorithm>
#include <cmath>

namespace cutriage::reporting {
namespace {

constexpr double kZ = 1.959964;

}  // namespace

Estimate estimateShare(Share share) {
  if (share.of == 0) return {0, 0, 1};
  const double p = share.value(), n = static_cast<double>(share.of), pull = kZ * kZ / n;
  const double centre = (p + pull / 2) / (1 + pull);
  const double half = kZ * std::sqrt((p * (1 - p) + pull / 4) / n) / (1 + pull);
  return {p, std::clamp(centre - half, 0.0, p), std::clamp(centre + half, p, 1.0)};
}

std::optional<Estimate> estimateDifference(Share first, Share second) {
  if (first.of == 0 || second.of == 0) return std::nullopt;
  const Estimate a = estimateShare(first), b = estimateShare(second);
  const double difference = b.value - a.value;
  return Estimate{difference, difference - std::hypot(b.value - b.low, a.high - a.value),
                  difference + std::hypot(b.high - b.value, a.value - a.low)};
}

std::optional<Estimate> estimateOddsRatio(std::span<const Stratum> strata) {
  double sumR = 0, sumS = 0, sumPR = 0, sumMixed = 0, sumQS = 0;
  for (const auto &[failing, correct] : strata) {
    if (failing.of == 0 || correct.of == 0) continue;
    const double a = failing.count, b = failing.of - failing.count;
    const double c = correct.count, d = correct.of - correct.count, n = a + b + c + d;
    const double r = a * d / n, s = b * c / n, p = (a + d) / n, q = (b + c) / n;
    sumR += r;
    sumS += s;
    sumPR += p * r;
    sumMixed += p * s + q * r;
    sumQS += q * s;
  }
  if (sumR == 0 || sumS == 0) return std::nullopt;
  const double variance =
      (sumPR / (sumR * sumR) + sumMixed / (sumR * sumS) + sumQS / (sumS * sumS)) / 2;
  const double ratio = sumR / sumS, spread = std::exp(kZ * std::sqrt(variance));
  return Estimate{ratio, ratio / spread, ratio * spread};
}

}  // namespace cutriage::reporting
