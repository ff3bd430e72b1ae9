// What a rule reports.
#pragma once

#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "analyzer/source.h"
#include "rules/taxonomy.h"

namespace cutriage {

enum class Severity { Error, Warning, Note };

/// The named facts that trigger a bug, such as {"block", {63, 0, 0}} and {"index", 16384}.
using WitnessValue = std::variant<int64_t, std::string, std::vector<int64_t>>;
using Witness = std::vector<std::pair<std::string, WitnessValue>>;

/// A line that helps to understand a fault on another.
struct RelatedLine {
  unsigned line = 0;
  std::string note;  ///< Such as "the value is read here".

  bool operator==(const RelatedLine &) const = default;
};

struct Finding {
  std::string rule;
  Cause cause = Cause::Unknown;
  Severity severity = Severity::Error;
  SourcePos pos;
  std::string message;
  Witness witness;
  std::optional<Fix> fix;
  std::vector<RelatedLine> related;
  /// Only a call on another stream or GPU, or of no or a huge size, another dtype or another
  /// layout, meets it. It is a note where the real call is known.
  bool forOtherCallers = false;

  /// Such notes are told in one line, unless more is asked for.
  bool isFolded() const { return forOtherCallers && severity == Severity::Note; }
};

}  // namespace cutriage
