// A finding as `lint` prints it and a label stores it.
#pragma once

#include "llvm/Support/Error.h"
#include "rules/finding.h"
#include "support/json.h"

namespace cutriage {

/// "error", "warning" or "note".
const char *severityName(Severity severity);

Json fixToJson(const Fix &fix);
/// Throws where it is malformed.
Fix fixFromJson(const Json &json);

/// A message may hold bytes that are not UTF-8: write the result with dumpJson.
Json findingToJson(const Finding &finding);
llvm::Expected<Finding> findingFromJson(const Json &json);

}  // namespace cutriage
