// Chooses which blocks of a launch to run, and how closely, within a budget of counted steps.
#pragma once

#include "analyzer/device/access_model.h"
#include "analyzer/device/machine.h"
#include "analyzer/device/search.h"

namespace cutriage::device {

/// The work that is left for one scenario.
struct Budget {
  int64_t steps = 0;
  int64_t search = 0;
  int solverCalls = 0;
  /// However many launches share the steps, one block may take this long.
  uint64_t blockSteps = 6'000'000;

  /// Intervals first; Z3 where they do not settle it.
  Answer ask(const Terms &terms, const Question &question);
};

struct LaunchRecord {
  unsigned step = 0;
  Timeline timeline;
  std::vector<ObjectId> writes;  ///< What it may write.
  std::optional<AccessModel> model;
  std::string gap;
  std::string leftOut;  ///< Something that is not modelled, past which the threads went on.
};

/// Spends about `steps`. Afterwards, memory holds no exact value that the whole launch would not
/// have left there.
void runLaunch(const KernelCode &code, const Launch &launch, uint64_t steps, Budget &budget,
               Memory &memory, HazardLog &log, LaunchRecord &record);

}  // namespace cutriage::device
