#include "rules/blame.h"

#include <algorithm>

namespace cutriage {

constexpr const char *kSymptomLine = "symptom_line";

void blame(Finding &finding, SourcePos cause, std::string note) {
  if (cause.line == 0 || cause.line == finding.pos.line) return;
  const SourcePos symptom = std::exchange(finding.pos, cause);
  relate(finding, symptom, std::move(note));
  finding.witness.emplace_back(kSymptomLine, int64_t{symptom.line});
}

void relate(Finding &finding, SourcePos pos, std::string note) {
  if (pos.line != 0 && pos.line != finding.pos.line &&
      std::ranges::count(finding.related, pos.line, &RelatedLine::line) == 0)
    finding.related.push_back({pos.line, std::move(note)});
}

std::optional<unsigned> symptomLineOf(const Finding &finding) {
  for (const auto &[name, value] : finding.witness)
    if (const auto *line = std::get_if<int64_t>(&value); line != nullptr && name == kSymptomLine)
      return *line;
  return std::nullopt;
}

}  // namespace cutriage
