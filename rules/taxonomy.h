// The root causes. Findings, labels, `explain`, reports and the docs all take them from here.
#pragma once

#include <span>
#include <string_view>

namespace cutriage {

/// A family such as "sync", or a cause such as "sync.missing-barrier".
struct TaxonomyEntry {
  std::string_view id;
  std::string_view description;
  std::string_view advice;  ///< What a generator should do to avoid a cause; may be empty.
};

inline constexpr std::string_view kUnknownCause = "unknown";

/// In the order in which a kernel meets them: a fault of an earlier family hides the later ones.
std::span<const TaxonomyEntry> allFamilies();

/// With "unknown", which has no family.
std::span<const TaxonomyEntry> allCauses();

/// Null for an id that is not in the taxonomy.
const TaxonomyEntry *findCause(std::string_view id);

/// The part before the dot.
std::string_view familyOf(std::string_view cause);

}  // namespace cutriage
