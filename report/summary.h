// What the labels of a corpus add up to, for a terminal.
#pragma once

#include <string>

#include "report/catalog.h"

namespace cutriage::reporting {

std::string summaryText(const Catalog &catalog);

}  // namespace cutriage::reporting
