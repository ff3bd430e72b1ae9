// A finding as `lint` prints it and a label stores it.
#pragma once

#include "rules/finding.h"
#include "support/json.h"

namespace cutriage {

/// "error", "warning" or "note".
const char *severityName(Severity severity);

/// A message may hold bytes that are not UTF-8: write the result with dumpJson.
void to_json(Json &json, const Finding &finding);
void to_json(Json &json, const Fix &fix);
void to_json(Json &json, const RelatedLine &related);
/// They throw where it is malformed.
void from_json(const Json &json, Finding &finding);
void from_json(const Json &json, Fix &fix);
void from_json(const Json &json, RelatedLine &related);

}  // namespace cutriage
