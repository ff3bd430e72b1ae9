// The commonest mistakes of a corpus, as a few lines for a generator's prompt.
#pragma once

#include <string>

#include "report/training.h"

namespace cutriage::reporting {

/// Markdown, with at most `most` mistakes. Empty where no failure has a cause that a generator
/// could avoid.
std::string digestText(const std::vector<TrainingRow> &rows, size_t most);

}  // namespace cutriage::reporting
