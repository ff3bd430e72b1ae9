// The repairs of one kernel, one after another, with what it takes to try each: the builds, and for
// a candidate the Python to run.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "triage/candidate/candidate.h"
#include "triage/repair/search.h"
#include "triage/workshop.h"

namespace cutriage {

struct Attempt {
  Repair repair;
  std::vector<Order> orders;  ///< The kernel, or each extension of the candidate.
  std::string request;        ///< As in Candidate; empty for a kernel.
};

/// What a run has found of a candidate's Python.
struct ModelFaults {
  std::vector<Mend> mends;
  bool mayBeAll = false;  ///< The mends alone may do.
  bool areAll = false;    ///< Its CUDA needs no patch.
};

class Attempts {
 public:
  /// `kernel` has its source, of which lint has made the `reading`. `originals` are its own orders.
  Attempts(Case kernel, std::shared_ptr<const Reading> reading, std::vector<Order> originals,
           Linter &linter, const Sifter &sifter, const Machine &machine, const Label &label,
           const ModelFaults &model);
  Attempts(const Attempts &) = delete;

  std::optional<Attempt> next();

 private:
  std::shared_ptr<const Reading> read(const std::string &source);
  /// Nothing where nothing new would run.
  std::optional<Attempt> plan(Repair repair);

  Patient patient_;
  const std::vector<Order> originals_;
  Linter &linter_;
  const Machine &machine_;
  std::map<std::string, std::shared_ptr<const Reading>> readings_;

  std::optional<Repair> first_, last_;
  std::optional<RepairSearch> search_;
  unsigned searched_ = 0;
};

}  // namespace cutriage
