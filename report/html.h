// A report as one page that needs no network. Its markup, style and scripts are in page/.
#pragma once

#include <string>

#include "report/survey.h"
#include "report/tables.h"

namespace cutriage::reporting {

/// `survey` must have its packs.
llvm::Expected<std::string> reportHtml(const Report &report, const Survey &survey);

}  // namespace cutriage::reporting
