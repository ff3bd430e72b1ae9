// Looks for edits that may mend a kernel, the likeliest first. Lint sifts them, so that little is
// built in vain. docs/internals/repair.md says how.
#pragma once

#include <functional>
#include <map>
#include <memory>

#include "lint/candidate/reading.h"
#include "lint/sifter.h"
#include "triage/diagnose/examine.h"
#include "triage/repair/repair.h"

namespace cutriage {

/// The kernel that is to be mended, and what has been learnt of its drafts.
struct Patient {
  Case kernel;  ///< With its source.
  const Sifter *sifter = nullptr;
  std::shared_ptr<const Reading> reading;  ///< Null where the file itself is what is built.
  /// The reading of a draft; null where it has none.
  std::function<std::shared_ptr<const Reading>(const std::string &)> read;
  std::map<std::pair<std::string, std::string>, std::optional<Sifting>> siftings;
};

class RepairSearch {
 public:
  /// Every repair holds the `mends`. `sifts` is how many texts lint may look at.
  RepairSearch(Patient &patient, const Label &label, std::vector<Mend> mends, unsigned sifts);
  ~RepairSearch();

  /// Nothing once the budget is spent, or nothing likely is left.
  std::optional<Repair> next();

 private:
  class State;
  std::unique_ptr<State> state_;
};

/// With these edits of a candidate's Python besides.
Repair withMends(Repair repair, const std::vector<Mend> &mends);

}  // namespace cutriage
