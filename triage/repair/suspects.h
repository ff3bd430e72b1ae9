// Where a label says to look, and which kinds of edit suit its causes.
#pragma once

#include <optional>
#include <vector>

#include "label/label.h"
#include "lint/sifter.h"

namespace cutriage {

struct Suspect {
  Cause cause = Cause::Unknown;
  unsigned rank = 0;  ///< 0 for the root cause.
  std::vector<Lead> leads;
  std::optional<Fix> fix;  ///< Lint's.
};

/// Those that can have brought the outcome about.
std::vector<Suspect> suspectsIn(const Label &label);
Suspect suspectOf(const Finding &finding, unsigned rank);

/// What an edit of this role costs more for not suiting the cause; nothing where it cannot help.
std::optional<unsigned> misfitOf(Variation::Role role, Cause cause);
bool hasSuitingEdits(Cause cause);
/// What a passing edit of this role shows by itself to have been wrong, which may be unknown.
Cause causeShownBy(Variation::Role role);

}  // namespace cutriage
