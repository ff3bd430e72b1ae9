// What it takes to try a repair: the builds, and for a candidate the Python to run.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "triage/candidate/candidate.h"
#include "triage/experiment/repair.h"
#include "triage/workshop.h"

namespace cutriage {

struct Attempt {
  Repair repair;
  std::vector<Order> orders;  ///< The kernel, or each extension of the candidate.
  std::string request;        ///< As in Candidate; empty for a kernel.
};

/// `candidate` is the unpatched one, where the kernel is one. Its patch is one of the Python file,
/// which is read again, so that what runs is what the diff gives. Nothing where there is nothing
/// new to run.
std::optional<Attempt> planAttempt(Repair repair, const Case &kernel,
                                   const std::optional<Candidate> &candidate);

}  // namespace cutriage
