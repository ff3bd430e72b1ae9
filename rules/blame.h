// Moves a finding from the place where a fault shows to the place that causes it.
#pragma once

#include "rules/rule.h"

namespace cutriage {

/// Keeps the old place as a related line with `note`, and as the witness `symptom_line`. A `cause`
/// that is nowhere in the file changes nothing.
void blame(Finding &finding, SourcePos cause, std::string note);

/// Adds a related line, unless the finding has that line already.
void relate(Finding &finding, SourcePos pos, std::string note);

/// Where the fault shows, if that is not the finding's own line. A comment or a baseline that
/// silences that line silences the finding.
std::optional<unsigned> symptomLineOf(const Finding &finding);

}  // namespace cutriage
