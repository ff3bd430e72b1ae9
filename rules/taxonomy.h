// The root causes. Findings, labels, `explain`, reports and the docs all take them from here.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "support/json.h"

namespace cutriage {

/// In the order in which a kernel meets them: a fault of an earlier family hides the later ones.
enum class Family {
  Build,
  Wrapper,
  Interface,
  Launch,
  Memory,
  Sync,
  Shape,
  Numeric,
  Logic,
  Cheat,
  Harness,
  None
};

enum class Cause {
#define CAUSE(family, name, ...) name,
#include "rules/causes.def"
};

/// A family such as "sync", or a cause such as "sync.missing-barrier".
struct TaxonomyEntry {
  Family family;
  std::string id;
  std::string_view description;
  std::string_view advice;  ///< How to avoid a cause. Empty for one of another version.
};

std::span<const TaxonomyEntry> allFamilies();

/// With "unknown", which has no family.
std::span<const TaxonomyEntry> allCauses();

/// Null for an id that is not in the taxonomy.
const TaxonomyEntry *findCause(std::string_view id);

/// An id from another version's label gets a value beyond the enumerators, which `idOf` turns back.
Cause causeNamed(std::string_view id);
const TaxonomyEntry &entryOf(Cause cause);
inline const std::string &idOf(Cause cause) { return entryOf(cause).id; }
inline Family familyOf(Cause cause) { return entryOf(cause).family; }

/// In JSON a cause is its id.
void to_json(Json &json, Cause cause);
void from_json(const Json &json, Cause &cause);

}  // namespace cutriage
