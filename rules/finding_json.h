// A finding as `lint` prints it and a label stores it.
#pragma once

#include "llvm/Support/Error.h"
#include "rules/finding.h"
#include "support/json.h"

namespace cutriage {

/// "error", "warning" or "note".
const char *severityName(Severity severity);

/// A message may hold bytes that are not UTF-8: write the result with dumpJson.
Json findingToJson(const Finding &finding);
llvm::Expected<Finding> findingFromJson(const Json &json);

}  // namespace cutriage
