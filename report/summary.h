// What the labels of a corpus add up to.
#pragma once

#include <map>
#include <string>

#include "corpus/layout.h"
#include "triage/label.h"

namespace cutriage {

using Tally = std::map<std::string, size_t>;

struct Summary {
  size_t unlabelled = 0;
  size_t outdated = 0;  ///< The kernel has changed since it was labelled.
  Tally outcomes, causes, evidence;
  Tally suspectedCauses;  ///< Of the kernels that did not fail or were not run.
  size_t filed = 0;       ///< Labelled kernels in a data set's folders.
  Tally misfiled;         ///< By folder and outcome.

  void add(const Label &label, RecordedClass recorded);
};

std::string summaryText(const Summary &summary);

}  // namespace cutriage
