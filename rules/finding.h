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

struct Finding {
  std::string rule;
  Cause cause = Cause::Unknown;
  Severity severity = Severity::Error;
  SourcePos pos;
  std::string message;
  Witness witness;
  std::optional<Fix> fix;
};

}  // namespace cutriage
