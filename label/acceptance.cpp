#include "label/acceptance.h"

#include <algorithm>
#include <cmath>

#include "llvm/ADT/STLExtras.h"

namespace cutriage {
namespace {

using Status = Check::Status;

/// One-sided 99.9%, as a kernel is tested on about ten cases.
constexpr double kDeviations = 3.1;
/// Two builds of one text differ in ways that no number of rounds averages out.
constexpr double kLeastShare = 0.02, kLeastSeconds = 1e-6;

}  // namespace

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

Slowdown slowdownOf(const std::vector<double> &before, const std::vector<double> &after) {
  std::vector<double> shares;
  for (const auto &[old, fresh] : llvm::zip_equal(before, after)) shares.push_back(fresh / old - 1);
  std::ranges::sort(shares);
  // The sign test's lower bound on the median, which assumes no shape of the noise.
  const double count = shares.size();
  const double bound = shares[std::max((count - 1 - kDeviations * std::sqrt(count)) / 2, 0.0)];
  const double share = median(shares);
  return {share, share - bound + std::max(kLeastShare, kLeastSeconds / median(before))};
}

Acceptance::Verdict Acceptance::verdict() const {
  std::set<Status> statuses;
  for (const Check &check : checks) statuses.insert(check.status);
  for (const CaseResult &tried : cases) statuses.insert(tried.check.status);
  if (statuses.contains(Status::Failed)) return Verdict::Refused;
  const bool compared = llvm::any_of(
      cases, [](const CaseResult &tried) { return tried.check.status == Status::Passed; });
  return compared && !statuses.contains(Status::Undecided) ? Verdict::Accepted : Verdict::Undecided;
}

}  // namespace cutriage
