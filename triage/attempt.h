// What it takes to try a repair: the builds, and for a candidate the Python to run.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "triage/candidate/candidate.h"
#include "triage/repair/repair.h"
#include "triage/workshop.h"

namespace cutriage {

struct Attempt {
  Repair repair;
  std::vector<Order> orders;  ///< The kernel, or each extension of the candidate.
  std::string request;        ///< As in Candidate; empty for a kernel.
};

/// `patched` is what lint reads in the patched file, where that is a candidate, so that what runs
/// is what the diff gives. `originals` are the unpatched orders. Nothing where nothing new would
/// run.
std::optional<Attempt> planAttempt(Repair repair, const std::optional<Candidate> &patched,
                                   const std::vector<Order> &originals);

}  // namespace cutriage
